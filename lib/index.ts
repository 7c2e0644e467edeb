export { z } from 'zod';
export type { Json, JsonObject } from './base/json.ts';
export { csvFeed } from './feeds/csv-feed.ts';
export type { SitemapEntry } from './feeds/sitemap-entries.ts';
export { xmlFeed } from './feeds/xml-feed.ts';
export { IGNORED_EXTENSIONS } from './links/extensions.ts';
export type { FormOptions } from './links/form.ts';
export { LinkExtractor, type LinkExtractorOptions } from './links/link-extractor.ts';
export type { Link, LinkSource } from './links/link.ts';
export type { Remember } from './memory/remember.ts';
export type { Checks } from './protocol/checks.ts';
export { Selection } from './select/selection.ts';
export type { Settings } from './settings/settings.ts';
export type { SpiderContext, Stats } from './spider/context.ts';
export { type Failure, IgnoreRequest, RequestError, RetryRequest } from './spider/failure.ts';
export { defineItem, type Item, type ItemType } from './spider/item.ts';
export type {
  DownloadContext,
  Downloader,
  DownloaderMiddleware,
  Output,
  SpiderMiddleware,
} from './spider/middleware.ts';
export { drop, dropDuplicates, type Pipeline } from './spider/pipeline.ts';
export type { Request, RequestOptions } from './spider/request.ts';
export { Response, type ResponseInit } from './spider/response.ts';
export type { Rule } from './spider/rules.ts';
export { secret, type Secret } from './spider/secret.ts';
export type { Login } from './spider/download-options.ts';
export { defineSpider, type Spider } from './spider/spider.ts';
