import type { DownloaderMiddleware, Placement } from './middleware.ts';
import type { Routes } from './request.ts';

/** The built-in downloader middleware, from the outermost to the nearest the network. */
export type DownloaderMiddlewareName = 'offsite' | 'referer' | 'retry' | 'redirect';

/** The part of a spider that says how its requests are downloaded. */
export interface DownloadOptions<_R extends Routes = Routes, _Args = unknown> {
  readonly middleware?: readonly Placement<DownloaderMiddleware, DownloaderMiddlewareName>[];
}
