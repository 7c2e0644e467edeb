import { hash } from 'node:crypto';
import { sha1 } from '../../base/hash.ts';
import { kindOf } from '../../base/json.ts';
import type { FileRules, StoredFile } from '../../model/files/file.ts';
import { chosenPath, defaultPath, extensionInQuery, nameInUrl } from '../../model/files/paths.ts';
import { extensionOfType, normalType } from '../../model/files/types.ts';
import { withoutLogin } from '../../model/request/credentials.ts';
import { fingerprint, inJar } from '../../model/request/fingerprint.ts';
import {
  type CallbackName,
  createRequest,
  type Kwargs,
  type Request,
  type RequestOptions,
  type Routes,
} from '../../model/request/request.ts';
import { mediaTypeOf } from '../../model/web/media-type.ts';

interface Placement {
  /** Where to store it, under `files/`. By default, a safe name that follows from the URL or the bytes. */
  readonly path?: string;
}

/** A request's options, a file's rules, and a callback to run once the file is stored. */
export type FileOptions<R extends Routes = Routes> = RequestOptions<R['errbacks']> &
  FileRules &
  Placement &
  (
    | { readonly callback?: undefined; readonly cbKwargs?: never }
    | { [N in CallbackName<R>]: { readonly callback: N } & Kwargs<R['callbacks'][N]> }[CallbackName<R>]
  );

/**
 * The last argument of `download`. It depends on the one callback that it names, as that of `request` does, so that a
 * spider with more callbacks still fits a helper that asks for fewer.
 */
export type FileOptionsFor<R extends Routes, N extends CallbackName<R>> = [N] extends [never]
  ? [options?: FileOptions<R> & { readonly callback?: undefined }]
  : [options?: FileOptions<R> & { readonly callback?: N }];

/** A request for a file, to yield. Its `path` is where the file will be. */
export interface FileRequest<Callback extends string = string> extends Request<Callback> {
  readonly path: string;
}

export function fileRequest<R extends Routes>(url: string, given?: FileOptions<R>): FileRequest<CallbackName<R>> {
  const { path, types, minBytes, maxBytes, minWidth, minHeight, callback, ...options } = given ?? {};
  const request = createRequest(url, callback, options);
  const plain = { ...request, url: withoutLogin(request.url) };
  // A link that is no URL is dropped and counted with the page's other links.
  const source = URL.canParse(plain.url) ? inJar(fingerprint(plain), plain) : sha1(plain.url);
  const ofType = types?.length === 1 ? extensionOfType(normalType(types[0]!)) : undefined;
  const extension = ofType ?? extensionInQuery(plain.url);
  return {
    ...request,
    path: path === undefined ? defaultPath(plain.url, nameInUrl(plain.url), source, extension) : chosenPath(path),
    file: { url: plain.url, source, types, minBytes, maxBytes, minWidth, minHeight },
  };
}

export interface SaveOptions extends Placement {
  /** For the table `files`, and for the extension of the default path. */
  readonly filename?: string;
  readonly contentType?: string;
}

/** Bytes that a spider has given, which its stage has yet to store. */
export interface UnsavedFile {
  readonly file: StoredFile;
  readonly content: Uint8Array;
}

/** By default the path follows from the bytes, so a page that is parsed twice writes the same file twice. */
export function unsavedFile(url: string, given: Uint8Array | string, options: SaveOptions = {}): UnsavedFile {
  if (typeof given !== 'string' && !(given instanceof Uint8Array))
    throw new TypeError(`saveFile() takes bytes or text, not ${kindOf(given)}.`);
  // A copy, as the spider may use its buffer again before the file is stored.
  const content = Buffer.from(given);
  const { filename } = options;
  const contentType = mediaTypeOf(options.contentType).essence || undefined;
  const sha256 = hash('sha256', content);
  const path =
    options.path === undefined
      ? defaultPath(url, filename ?? '', sha256, contentType && extensionOfType(contentType))
      : chosenPath(options.path);
  return { content, file: { url, path, sha256, bytes: content.length, contentType, filename } };
}
