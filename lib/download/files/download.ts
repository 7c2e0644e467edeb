import { validatorsOf } from '../../model/conditional.ts';
import type { FileRules, StoredFile, WantedFile } from '../../model/files/file.ts';
import { isDefaultPath } from '../../model/files/paths.ts';
import { methodOf } from '../../model/request/encode-body.ts';
import { IgnoreRequest, RequestError, throughPort } from '../../model/request/errors.ts';
import { headerOf, withDefaultHeader, withoutHeaders } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { mediaTypeOf } from '../../model/web/media-type.ts';
import { hasSize, readBody, readChunks } from '../../ports/store.ts';
import type { DownloadContext } from '../../spider/middleware.ts';
import { filesOf, Response } from '../../spider/response/response.ts';
import { readCrawl } from '../../state/crawls.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { NotInArchive } from '../archive/replay.ts';
import type { Attempt, Download } from '../middleware/attempt.ts';
import { redirected } from '../middleware/redirect.ts';
import { copiesOf, type Copy, type Holding } from './copies.ts';
import { checkFile, fileTooLarge, HEAD_BYTES, inspect } from './inspect.ts';
import { claimPath, type Incoming, saveDownload, takenMessage, writing } from './save.ts';
import { findVersion, keepVersion } from '../archive/file-versions.ts';

const DAY_MS = 86_400_000;
/** Most files are compressed already, and only one that comes as it is has a length to check it by. */
const AS_IT_IS = { 'Accept-Encoding': 'identity' };

/** Whether an answer's body is the file. One that succeeds with none or a part of it, unasked, fails the download. */
function hasFile(request: Request, status: number, headers: Response['headers']): boolean {
  const [, last, total] = /^bytes 0-(\d+)\/(\d+)$/.exec(headers['content-range'] ?? '') ?? [];
  if (status === 204 || (status === 206 && !headerOf(request, 'range') && Number(last) + 1 !== Number(total)))
    throw new RequestError(`http ${status}`, `The server answered ${status}, and did not send the whole file.`);
  return status >= 200 && status < 300;
}

function rulesOf({ file, downloadMaxsize }: Request, settings: ResolvedSettings): FileRules {
  return {
    types: file!.types,
    minBytes: file!.minBytes,
    maxBytes: file!.maxBytes ?? downloadMaxsize ?? settings.filesMaxsize,
    minWidth: file!.minWidth ?? settings.imagesMinWidth,
    minHeight: file!.minHeight ?? settings.imagesMinHeight,
  };
}

/** Validators mean something only to the URL that gave them. A signed URL's query changes, and its ETag does not. */
function conditionsFor(request: Request, copy: Copy | undefined): Record<string, string | undefined> {
  const hasOwn = headerOf(request, 'if-none-match') ?? headerOf(request, 'if-modified-since');
  if (!copy || hasOwn || methodOf(request) !== 'GET') return {};
  const [url, from] = [new URL(request.url), new URL(copy.from)];
  if (url.origin + url.pathname !== from.origin + from.pathname) return {};
  return {
    'If-None-Match': copy.etag,
    'If-Modified-Since': url.search === from.search ? copy.lastModified : undefined,
  };
}

/** One attempt at a file, by the request that holds its path. */
class FileAttempt {
  readonly #ctx: CrawlContext;
  readonly #request: Request;
  readonly #wanted: WantedFile;
  readonly #rules: FileRules;
  readonly #attempt: Attempt;
  readonly #held: Holding;
  #redirectedIn: string | undefined;

  constructor(ctx: CrawlContext, request: Request, attempt: Attempt, held: Holding) {
    this.#ctx = ctx;
    this.#request = request;
    this.#wanted = request.file!;
    this.#rules = rulesOf(request, ctx.settings);
    this.#attempt = attempt;
    this.#held = held;
  }

  /** The copy at the path, if it is of this request and nobody has deleted it. */
  async #usableCopy(): Promise<Copy | undefined> {
    const { ports, context } = this.#ctx;
    const { copy } = this.#held;
    if (!copy) return undefined;
    const { path, bytes, url } = copy.file;
    const isOurs = copy.crawl === context.crawlId;
    if (copy.source === this.#wanted.source)
      return isOurs || (await throughPort(hasSize(ports.store, path, bytes))) ? copy : undefined;
    if (isOurs) throw new IgnoreRequest('path taken', `This crawl has stored ${url} as ${path}.`);
    return undefined;
  }

  #isFresh({ crawl, at }: Copy): boolean {
    const { ports, settings, context } = this.#ctx;
    const isCached = settings.httpcacheEnabled && !this.#request.dontCache;
    const cachedMs = isCached ? settings.httpcacheExpirationSecs * 1000 || Infinity : 0;
    return crawl === context.crawlId || ports.clock.now() - at < Math.max(settings.filesExpires * DAY_MS, cachedMs);
  }

  /** A download and `saveFile` may want one path. */
  async #claimPath(sha256: string): Promise<void> {
    const { ports, context } = this.#ctx;
    const [path, { source }] = [this.#request.path!, this.#wanted];
    const crawl = isDefaultPath(path, source) ? undefined : await throughPort(readCrawl(ports.ledger, context.crawlId));
    if (crawl && !(await claimPath(ports.ledger, crawl, path, source, sha256)))
      throw new IgnoreRequest('path taken', takenMessage(path));
  }

  async #reuse(copy: Copy, reason: 'unchanged' | 'already stored', at = copy.at): Promise<Response> {
    const { context, spiderTally } = this.#ctx;
    const { file, kinds } = copy;
    checkFile({ ...file, kinds }, this.#rules);
    if (copy.crawl !== context.crawlId) {
      await this.#claimPath(file.sha256);
      await this.#held.keep({ ...copy, at, crawl: context.crawlId, redirectedIn: this.#redirectedIn });
      spiderTally.inc('files/unchanged');
    }
    this.#attempt.reason = reason;
    const headers = file.contentType === undefined ? undefined : { 'content-type': file.contentType };
    return new Response(this.#request, { headers, file });
  }

  async #store(incoming: Incoming): Promise<StoredFile> {
    const { ports, context, spiderTally } = this.#ctx;
    const { url, source } = this.#wanted;
    const path = this.#request.path!;
    const at = this.#attempt.replayed?.at ?? ports.clock.now();
    const { kinds, ...facts } = await saveDownload(ports.store, path, incoming, this.#rules, async (sha256) => {
      await this.#claimPath(sha256);
      if (this.#held.copy?.file.sha256 !== sha256) await writing(path, keepVersion(ports.store, path, sha256));
      await this.#held.forget();
    });
    const file = { url, path, ...facts };
    const validators = validatorsOf(incoming.headers);
    await this.#held.keep({
      file,
      kinds,
      source,
      from: incoming.url,
      ...validators,
      at,
      crawl: context.crawlId,
      redirectedIn: this.#redirectedIn,
    });
    spiderTally.inc('files/downloaded');
    spiderTally.inc('files/bytes', file.bytes);
    return file;
  }

  /** A page may be a login form or a meta refresh, so it goes through the middleware whole, and is stored after. */
  #receiver(url: string, status: number, headers: Response['headers']): ReturnType<NonNullable<Attempt['receive']>> {
    const length = Number(headers['content-length']);
    // PHP calls all that it sends HTML, unless it is told otherwise.
    const isDocument = length > HEAD_BYTES || /^attachment/i.test(headers['content-disposition'] ?? '');
    const isPage = mediaTypeOf(headers['content-type']).essence === 'text/html' && !isDocument;
    if (!hasFile(this.#request, status, headers) || isPage) return undefined;
    const { maxBytes } = this.#rules;
    if (maxBytes && length > maxBytes) throw fileTooLarge(maxBytes);
    return (chunks) => this.#store({ url, headers, chunks });
  }

  /** A replay has the file that the first crawl stored, which today's spider may want under another path. */
  async #fromEarlierCrawl(missing: NotInArchive, copy: Copy | undefined): Promise<Response> {
    const { store } = this.#ctx.ports;
    const { file: earlier } = missing;
    if (copy && (!earlier || earlier.sha256 === copy.file.sha256)) return this.#reuse(copy, 'already stored');
    const key = earlier && (await throughPort(findVersion(store, earlier)));
    if (!earlier || !key) throw missing;
    const { headers, path, bytes, sha256 } = earlier;
    const { url } = this.#request;
    if (path === this.#request.path && key !== path && (await throughPort(store.get(path, { offset: 0, length: 1 })))) {
      // The path has a later version, and keeps it.
      const head = await throughPort(readBody(store, { key, range: { offset: 0, length: HEAD_BYTES } }));
      const { kinds, ...traits } = inspect(Buffer.from(head), url, headers);
      checkFile({ ...traits, kinds, bytes }, this.#rules);
      return new Response(this.#request, { headers, file: { url: this.#wanted.url, path, ...traits, sha256, bytes } });
    }
    const file = await this.#store({ url, headers, chunks: readChunks(store, key) });
    return new Response(this.#request, { headers, file });
  }

  async run(next: Download, context: DownloadContext): Promise<Response | Request> {
    const [request, attempt] = [this.#request, this.#attempt];
    const copy = await this.#usableCopy();
    this.#redirectedIn = context.redirects > 0 ? context.crawlId : undefined;
    // This may be a repeat of the request that was redirected, and its callback must not run for both it and its target.
    if (copy?.redirectedIn === context.crawlId && copy.from !== request.url && !request.dontRedirect)
      return redirected(request, new URL(copy.from), true, context);
    if (copy && !attempt.isOffline && this.#isFresh(copy)) return this.#reuse(copy, 'already stored');
    await this.#held.claim(hostOf(new URL(request.url)));
    const conditions = attempt.isOffline ? {} : conditionsFor(request, copy);
    const added = Object.entries({ ...AS_IT_IS, ...conditions }).filter(
      ([name, value]) => value !== undefined && headerOf(request, name.toLowerCase()) === undefined,
    );
    const sent = added.reduce((result, [name, value]) => withDefaultHeader(result, name, value!), request);
    attempt.receive = (...head) => this.#receiver(...head);
    let result: Response | Request;
    try {
      result = await next(sent, context, attempt);
    } catch (error) {
      if (error instanceof NotInArchive) return this.#fromEarlierCrawl(error, copy);
      throw error;
    }
    if (!(result instanceof Response)) return withoutHeaders(result, (name) => added.some(([own]) => own === name));
    if (result.status === 304 && Object.values(conditions).some(Boolean))
      return this.#reuse(copy!, 'unchanged', attempt.sentAt);
    if (!hasFile(request, result.status, result.headers)) return result;
    const { url, headers, body } = result;
    if (result.isTruncated)
      throw new RequestError('truncated', 'The body ended early, and a part of a file is not stored.');
    const file = filesOf(result).file ?? (await this.#store({ url, headers, chunks: [body] }));
    return result.replace({ body: new Uint8Array(), file });
  }
}

/** Downloads a file's request through `next`, unless its copy will do. Its response has `file`, and no body. */
export function downloadFile(ctx: CrawlContext, next: Download, ...args: Parameters<Download>): ReturnType<Download> {
  const [request, context, attempt] = args;
  return ctx.once(copiesOf)(request.path!, (held) => new FileAttempt(ctx, request, attempt, held).run(next, context));
}
