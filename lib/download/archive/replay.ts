import { toError } from '../../base/errors.ts';
import { tooLarge } from '../../content/decompress.ts';
import { readWarc } from '../../content/warc/read.ts';
import type { WarcRecord } from '../../content/warc/record.ts';
import { type IndexEntry, NOT_IN_ARCHIVE, type RecordPlace } from '../../model/archive.ts';
import { encodeBody, methodOf } from '../../model/request/encode-body.ts';
import { IgnoreRequest, RequestError, RetryRequest, throughPort } from '../../model/request/errors.ts';
import { fingerprint } from '../../model/request/fingerprint.ts';
import type { Request } from '../../model/request/request.ts';
import { sealSecrets } from '../../model/request/secret.ts';
import { routeOf } from '../../model/web/rendered.ts';
import { markupOf } from '../../model/web/sniff.ts';
import { Response } from '../../spider/response/response.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { renderPlanOf } from '../../worker/render-plan.ts';
import { findVersion } from './file-versions.ts';
import type { Download } from '../middleware/attempt.ts';
import { limitsOf, refuser } from '../transport/transport.ts';
import { foreignResponse } from './foreign.ts';
import { noIndex, RecordIndex } from './record-index.ts';
import { fileIn, type KeptFile, keptIn, ownField, unzipRecord } from './records.ts';

/** The archive has no body for a request. If the body became a file, this says which. */
export class NotInArchive extends IgnoreRequest {
  readonly file: (KeptFile & { readonly headers: Response['headers'] }) | undefined;

  constructor(message = NOT_IN_ARCHIVE, file?: NotInArchive['file']) {
    super(NOT_IN_ARCHIVE, message);
    this.file = file;
  }
}

/** The archive has the page, but rendered where a plain one is asked for, or the other way round. */
class OtherForm extends NotInArchive {}

/** With `auto`, either form will do. */
function inAskedForm({ spider, settings }: CrawlContext, response: Response): Response {
  const { request, rendered, status, headers, body } = response;
  const plan = renderPlanOf(request, spider, settings);
  if (!plan && rendered) throw new OtherForm('The archive has this page only as it was rendered.');
  if (
    plan &&
    !plan.auto &&
    !rendered &&
    status < 300 &&
    body.length > 0 &&
    markupOf(headers['content-type'], body) === 'html'
  )
    throw new OtherForm('The archive has this page only as it was before rendering.');
  return response;
}

/** The key of a request as another program saw it on the wire, where the order of JSON keys counts. */
export function wireKey(method: string, url: string, body?: Buffer): string {
  return fingerprint({ method, url, bodyBase64: body?.toString('base64') });
}

/** Opens the index of the archive that a crawl replays, once. */
function indexOf({ ports, settings }: CrawlContext): () => Promise<RecordIndex> {
  let opening: Promise<RecordIndex> | undefined;
  const open = async (): Promise<RecordIndex> =>
    (await throughPort(RecordIndex.open(ports.store, settings.replay!))) ?? Promise.reject(noIndex(settings.replay!));
  return () => {
    opening ??= open();
    opening.catch(() => (opening = undefined));
    return opening;
  };
}

/** By the job's id first, which tells apart the answers that one request got at several times. */
async function lookUp(ctx: CrawlContext, given: Request, jobId?: string): Promise<IndexEntry | undefined> {
  const index = await ctx.once(indexOf)();
  const find = (key: string): Promise<IndexEntry | undefined> => throughPort(index.find(key));
  const byId = jobId === undefined ? undefined : await find(jobId);
  // The other keys leave out the fragment, which in a rendered app names the page.
  if (byId || (routeOf(given.url) && renderPlanOf(given, ctx.spider, ctx.settings))) return byId;
  const request = sealSecrets(given);
  const entry = await find(fingerprint(request));
  if (entry || request.json === undefined) return entry;
  return find(wireKey(methodOf(request), request.url, encodeBody(request)?.bytes));
}

/** The inner end of a chain that has the archive in the place of the network. */
export function fromArchive(ctx: CrawlContext): Download {
  const { ports, settings, spider, spiderTally } = ctx;

  async function bytesAt({ key, ...range }: RecordPlace): Promise<Buffer> {
    const bytes = await throughPort(ports.store.get(key, range));
    if (!bytes) throw new NotInArchive(`${key} has expired or was deleted.`);
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  async function recordAt(place: RecordPlace): Promise<WarcRecord> {
    const member = await bytesAt(place);
    try {
      return unzipRecord(member);
    } catch (error) {
      const where = `The record at offset ${place.offset} of ${place.key}`;
      throw new RequestError('damaged record', `${where} cannot be read: ${toError(error).message}`);
    }
  }

  /** Middleware may make several requests for one job. Their records lie just before the job's own. */
  async function earlierRecord(own: WarcRecord, place: RecordPlace, print: string): Promise<WarcRecord | undefined> {
    const length = Number(ownField(own, 'earlier') ?? 0);
    if (length === 0 || length > place.offset) return undefined;
    const bytes = await bytesAt({ key: place.key, offset: place.offset - length, length });
    let found: WarcRecord | undefined;
    for await (const entry of readWarc(async (offset, size) => bytes.subarray(offset, offset + size))) {
      if ('fields' in entry && ownField(entry, 'fingerprint') === print) found = entry;
    }
    return found;
  }

  /** For a request that wants as a page what the old crawl stored as a file. */
  async function bodyOf(file: KeptFile, request: Request): Promise<Uint8Array> {
    const { maxBytes } = limitsOf(request, settings, ports);
    if (file.bytes > maxBytes) throw tooLarge(maxBytes);
    const key = await throughPort(findVersion(ports.store, file));
    const body = key && (await throughPort(ports.store.get(key)));
    if (!body) throw new NotInArchive(`${file.path} has since changed or gone.`);
    return body;
  }

  return async (request, context, attempt) => {
    // Our own archive has a job's exchanges together. Others' has each under the request as middleware has left it.
    const isByJob = attempt.replayed && !(await ctx.once(indexOf)()).isImported;
    const entry = (isByJob ? undefined : await lookUp(ctx, request)) ?? attempt.replayed;
    if (entry) attempt.replayed = entry;
    if (entry?.isForbidden) throw new IgnoreRequest('robots.txt');
    if (!entry?.record) throw new NotInArchive();
    const record = await recordAt(entry.record);
    const init = { depth: context.depth, parser: spider.parser };
    spiderTally.inc('archive/replayed');
    if (ownField(record, 'fingerprint') === undefined) {
      const original = entry.original && (await recordAt(entry.original));
      const maxBytes = request.file ? Infinity : limitsOf(request, settings, ports).maxBytes;
      return inAskedForm(ctx, new Response(request, { ...foreignResponse(record, original, maxBytes), ...init }));
    }
    const print = fingerprint(sealSecrets(request));
    const isSame = ownField(record, 'fingerprint') === print;
    const own = (isSame ? undefined : await earlierRecord(record, entry.record, print)) ?? record;
    let kept = keptIn(own);
    const file = fileIn(own);
    if (file) {
      if (request.file)
        throw new NotInArchive(`${file.path} has since changed or gone.`, { ...file, headers: kept.headers });
      refuser(spider, request, context)?.(kept.status, kept.headers);
      kept = { ...kept, body: await bodyOf(file, request) };
    }
    if (Buffer.from(kept.body.buffer, kept.body.byteOffset, kept.body.length).includes('[secret ')) {
      spiderTally.inc('archive/blanked');
      context.log.debug(`The archive has ${request.url} with a credential blanked.`);
    }
    if (request.file && kept.status === 304) throw new NotInArchive();
    // A login follows a POST's redirect itself, so a job's record may be of another URL than its own.
    const isElsewhere = !isSame && own === record && methodOf(request) !== 'GET';
    const url = kept.url ?? (isElsewhere ? kept.target : undefined);
    return inAskedForm(ctx, new Response(request, { ...kept, url, ...init }));
  };
}

/** Sends a request down the chain that ends in the archive, or down the live one if it is to be downloaded. */
export function replay(ctx: CrawlContext, offline: Download, live: Download): Download {
  return async (request, context, attempt) => {
    const entry = await lookUp(ctx, request, attempt.jobId);
    if (ctx.settings.replayDownloadMissing && !entry?.record) return live(request, context, attempt);
    attempt.replayed = entry;
    attempt.isOffline = true;
    return offline(request, context, attempt).catch((error: unknown) => {
      if (error instanceof OtherForm && ctx.settings.replayDownloadMissing)
        return live(request, context, Object.assign(attempt, { replayed: undefined, isOffline: false }));
      // There is no site to spare.
      throw error instanceof RetryRequest ? new RetryRequest(error.message) : error;
    });
  };
}
