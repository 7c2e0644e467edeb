import { encodeRecord, newRecordId, RECORD_END } from '../../content/warc/record.ts';
import { archivePrefix, type RecordPlace } from '../../model/archive.ts';
import type { StoredFile } from '../../model/files/file.ts';
import type { ByteRange } from '../../model/messages.ts';
import { encodeBody, methodOf } from '../../model/request/encode-body.ts';
import { throughPort } from '../../model/request/errors.ts';
import { fingerprint } from '../../model/request/fingerprint.ts';
import { headerOf } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import { pathAndQuery } from '../../model/web/url.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { appendOrPut } from '../../ports/store.ts';
import type { Response } from '../../spider/response/response.ts';
import { readEntry } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { CrawlContext } from '../../worker/context.ts';
import type { Attempt } from '../middleware/attempt.ts';
import { Redactor } from '../transport/secrets.ts';
import { exchangeFields, httpHead, OWN_FIELDS, responseRecord, zipped } from './records.ts';
import { Credentials } from './redact.ts';

/** A request, with its secrets sealed, and the answer that it got. */
export interface Exchange {
  readonly request: Request;
  readonly response: Response;
  readonly at: number;
  /** The pass through the chain that made it, unless it was for robots.txt. */
  readonly attempt?: Attempt;
  /** Set if its body became a file, which the archive then points to. */
  file?: StoredFile;
}

/** The records of one job's exchanges. */
export interface Recorded {
  readonly members: readonly Buffer[];
  /** Where the last record has its body, once unzipped, if that is the response's own with nothing taken out. */
  readonly body?: ByteRange;
  /** The fingerprint under which a reparse will ask for the job, if a credential was part of its request. */
  readonly alias?: string;
}

/** Adds gzip members to a crawl's archive, and says where the first went. */
export async function addToArchive(
  { store, clock }: Ports,
  crawl: string,
  members: readonly Buffer[],
): Promise<Omit<RecordPlace, 'length'>> {
  return appendOrPut(store, `${archivePrefix(crawl, 'warc')}${uniqueToken(clock)}.warc.gz`, Buffer.concat(members));
}

function requestBlock(request: Request, url: URL, credentials: Credentials, omitsBody: boolean): Buffer {
  const content = omitsBody ? undefined : encodeBody(request);
  const body = credentials.bytes(content?.bytes ?? Buffer.alloc(0));
  const headers = Object.entries(request.headers as Record<string, string>)
    .filter(([name, value]) => value && !/^(?:content-length|transfer-encoding)$/i.test(name))
    .map(([name, value]): [string, string] => [name, credentials.text(value)]);
  if (!headerOf(request, 'host')) headers.unshift(['Host', url.host]);
  if (content?.type && !headerOf(request, 'content-type')) headers.push(['Content-Type', content.type]);
  if (content) headers.push(['Content-Length', String(body.length)]);
  return Buffer.concat([httpHead(`${methodOf(request)} ${pathAndQuery(url)} HTTP/1.1`, headers), body]);
}

/** Turns one crawl's exchanges into records, with every credential taken out. */
export class Recorder {
  readonly #ctx: CrawlContext;
  readonly #secrets = new Redactor();
  readonly #secretNames = new Set<string>();

  constructor(ctx: CrawlContext) {
    this.#ctx = ctx;
  }

  /** A site may show what it was told at the login on any later page, and to a worker that did not log in. */
  get #sharedNames(): { partition: string; sort: string } {
    return { partition: crawlPartition(this.#ctx.context.crawlId, 'archive'), sort: 'secret names' };
  }

  async #learn(names: readonly string[], isNews: boolean): Promise<void> {
    const { ports } = this.#ctx;
    for (const name of names.filter((name) => !this.#secretNames.has(name))) {
      if (isNews) await ports.ledger.add(this.#sharedNames, { [name]: 1 });
      this.#secrets.add(name, (await ports.secret(name)) ?? '');
      this.#secretNames.add(name);
    }
  }

  /** Notes the secrets of a request before its answer can lead to another. */
  noteSecrets(names: readonly string[]): Promise<void> {
    return throughPort(this.#learn(names, true));
  }

  /** Comes between a download and `encode`. */
  async catchUp(): Promise<void> {
    const shared = await readEntry<object>(this.#ctx.ports.ledger, this.#sharedNames);
    if (shared) await this.#learn(Object.keys(shared.value), false);
  }

  /**
   * A request record and a response record for each. The last response says how far back the rest reach.
   * `asked` is the request of the job that it answers.
   */
  encode(exchanges: readonly Exchange[], asked?: Request): Recorded {
    const members: Buffer[] = [];
    const newId = (): string => newRecordId(() => this.#ctx.ports.clock.random());
    let range: ByteRange | undefined;
    let reparsed: Request | undefined;
    for (const [index, { request: sealed, response, at, attempt, file }] of exchanges.entries()) {
      const credentials = new Credentials(this.#secrets);
      const request = credentials.maskRequest(sealed);
      const masked = Object.entries(credentials.maskHeaders(response.headers));
      const headers = Object.fromEntries(masked.map(([name, value]) => [name, credentials.text(value)]));
      const url = new URL(request.url);
      const target = new URL(url.origin + credentials.text(pathAndQuery(url)));
      // A login sends and gets credentials that nothing marks as such, and a replay does not log in.
      const isLogin = attempt?.redactor !== undefined;
      const body = isLogin || file ? Buffer.alloc(0) : credentials.bytes(response.body);
      const id = newId();
      const sent = { ...exchangeFields('request', target.href, at, newId()), 'WARC-Concurrent-To': id };
      members.push(zipped(encodeRecord(sent, requestBlock(request, target, credentials, isLogin))));
      const isLastOfSeveral = index > 0 && index === exchanges.length - 1;
      const landed = response.url === sealed.url.split('#', 1)[0] ? undefined : credentials.text(response.url);
      const record = responseRecord(
        { target: target.href, url: landed, at, status: response.status, headers, body },
        {
          'WARC-Truncated': isLogin || file ? 'unspecified' : undefined,
          [OWN_FIELDS.fingerprint]: fingerprint(sealed),
          [OWN_FIELDS.earlier]: isLastOfSeveral ? members.reduce((sum, { length }) => sum + length, 0) : undefined,
          [OWN_FIELDS.file]: file && JSON.stringify({ path: file.path, bytes: file.bytes, sha256: file.sha256 }),
        },
        id,
      );
      members.push(zipped(record));
      reparsed = asked && credentials.asReparsed(asked);
      const offset = record.length - RECORD_END.length - body.length;
      range = body === response.body ? { offset, length: body.length } : undefined;
    }
    return { members, body: range, alias: reparsed && fingerprint(reparsed) };
  }
}
