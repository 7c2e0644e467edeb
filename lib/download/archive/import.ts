import { type ReadRange, readWarc } from '../../content/warc/read.ts';
import { uriIn, type WarcRecord } from '../../content/warc/record.ts';
import type { Damage } from '../../content/warc/split.ts';
import { EVERY_PAGE, type IndexEntry, type RecordPlace } from '../../model/archive.ts';
import { canonicalUrl } from '../../model/request/fingerprint.ts';
import { urlProblem } from '../../model/web/url.ts';
import type { Ports } from '../../ports/ports.ts';
import { responseIn, splitMessage } from './foreign.ts';
import { writeIndex } from './record-index.ts';
import { addToArchive } from './recorder.ts';
import { ownField, ownFieldsProblem, zipped } from './records.ts';
import { wireKey } from './replay.ts';
import { writeReplaySeeds } from './seeds.ts';

/** One answer to a request, of which a file may hold many. */
interface Capture {
  readonly url: string;
  readonly at: number;
  readonly status: number | undefined;
  /** Among the answers to one request, the highest is replayed, and of those the latest. */
  readonly rank: number;
  /** The ids by which a request record may be tied to it. */
  readonly ids: readonly string[];
  /** For a revisit record: the names under which its original may be known, the surest first. */
  readonly refersTo?: readonly string[];
  readonly offset: number;
  readonly file: string;
  place?: RecordPlace;
}

const BATCH_BYTES = 16 * 1024 * 1024;

/** A site may have answered a URL first with an error or a cookie's redirect to itself, and then with the page. */
function rankOf(record: WarcRecord, status = 200): number {
  const type = record.fields.get('warc-type');
  if (status === 206 || status >= 400 || (status === 304 && type !== 'revisit')) return 0;
  if (status >= 300 && status !== 304) return 1;
  return type === 'resource' || (type === 'response' && record.fields.has('warc-truncated')) ? 2 : 3;
}

/** Copies the responses in others' WARC files into a crawl's archive, so that it replays them as it would our own. */
export class WarcImport {
  readonly #ports: Ports;
  readonly #crawl: string;
  readonly #onDamage: (file: string, damage: Damage) => void;
  readonly #captures: Capture[] = [];
  /** Captures with a body, by each name that a revisit record may use. */
  readonly #originals = new Map<string, Capture>();
  /** The keys of requests that are not plain GETs, by the ids that tie them to their responses. */
  readonly #requests = new Map<string, string>();
  #batch: { capture: Capture; member: Buffer }[] = [];
  #batchBytes = 0;

  constructor(ports: Ports, crawl: string, onDamage: (file: string, damage: Damage) => void) {
    this.#ports = ports;
    this.#crawl = crawl;
    this.#onDamage = onDamage;
  }

  /** Gives the number of records of any type that the file holds. */
  async add(file: string, read: ReadRange): Promise<number> {
    let count = 0;
    for await (const entry of readWarc(read)) {
      if ('problem' in entry) {
        this.#onDamage(file, entry);
        continue;
      }
      count++;
      const capture = this.#captureOf(file, entry);
      if (!capture) continue;
      const member = entry.member ?? zipped(entry.bytes);
      this.#captures.push(capture);
      // A copy, or the batch would keep all that was read with it.
      this.#batch.push({ capture, member: Buffer.from(member) });
      if ((this.#batchBytes += member.length) >= BATCH_BYTES) await this.#flush();
    }
    return count;
  }

  #captureOf(file: string, record: WarcRecord & { offset: number }): Capture | undefined {
    // Each is cut from the text of the record's head, which it would keep in memory.
    const field = (name: string): string | undefined => structuredClone(uriIn(record, `warc-${name}`));
    const [type, url, id, date] = [field('type'), field('target-uri'), field('record-id'), field('date')];
    if (url === undefined || urlProblem(url)) return undefined;
    const ids = [id, field('concurrent-to')].filter((one) => one !== undefined);
    if (type === 'request') {
      const [head, body] = splitMessage(record.block);
      const method = head.split(' ', 1)[0]!.toUpperCase();
      if (method && method !== 'GET') for (const one of ids) this.#requests.set(one, wireKey(method, url, body));
    }
    if (type !== 'response' && type !== 'revisit' && type !== 'resource') return undefined;
    // Our own record of a login has no body.
    if (ownField(record, 'fingerprint') && field('truncated') && !ownField(record, 'file')) return undefined;
    const { offset } = record;
    const status = responseIn(record)?.status;
    const problem =
      status === undefined && type === 'response' ? 'The record holds no HTTP response.' : ownFieldsProblem(record);
    if (problem) {
      this.#onDamage(file, { offset, problem });
      return undefined;
    }
    const stated = Date.parse(date ?? '');
    const at = Number.isNaN(stated) ? this.#ports.clock.now() : stated;
    const capture = { url, at, status, rank: rankOf(record, status), ids, offset, file };
    const names = (record?: string, uri = url, time?: string): string[] => {
      const page = URL.canParse(uri) ? canonicalUrl(uri) : uri;
      const digest = field('payload-digest');
      // With no digest to go by, the server said that the page was as before.
      const last = digest !== undefined && (type !== 'revisit' || status !== 304) ? [digest] : [];
      const byUrl = (type === 'revisit' ? last.length === 0 : capture.rank === 3) ? [page] : [];
      return [record ?? '', time ? `${page} ${Date.parse(time)}` : '', ...last, ...byUrl].filter(Boolean);
    };
    if (type === 'revisit')
      return {
        ...capture,
        refersTo: names(field('refers-to'), field('refers-to-target-uri'), field('refers-to-date')),
      };
    for (const name of names(id, url, date)) this.#originals.set(name, capture);
    return capture;
  }

  async #flush(): Promise<void> {
    const batch = this.#batch;
    [this.#batch, this.#batchBytes] = [[], 0];
    if (batch.length === 0) return;
    const members = batch.map(({ member }) => member);
    let { key, offset } = await addToArchive(this.#ports, this.#crawl, members);
    for (const { capture, member } of batch) {
      capture.place = { key, offset, length: member.length };
      offset += member.length;
    }
  }

  /** Writes the index, and a seed of every page for a spider with nowhere to start. Gives the number of requests answered. */
  async finish(): Promise<number> {
    await this.#flush();
    const best = new Map<string, IndexEntry & { capture: Capture; isPage: boolean }>();
    for (const capture of this.#captures) {
      const { url, at, rank, ids, refersTo, place, file, offset, status } = capture;
      const original = refersTo?.map((name) => this.#originals.get(name)).find(Boolean);
      if (refersTo && !original) {
        this.#onDamage(file, { offset, problem: `The revisit of ${url} refers to a record in none of these files.` });
        continue;
      }
      const other = ids.map((id) => this.#requests.get(id)).find(Boolean);
      const key = other ?? wireKey('GET', url);
      const rival = best.get(key)?.capture;
      if (rival && (rival.rank > rank || (rival.rank === rank && rival.at > at))) continue;
      const isPage = other === undefined && rank > 1 && status !== 204;
      best.set(key, { at, record: place, original: original?.place, capture, isPage });
    }
    const entries = new Map(Array.from(best, ([key, { at, record, original }]) => [key, { at, record, original }]));
    await writeIndex(this.#ports, this.#crawl, entries, { isFinal: true, isImported: true });
    const urls = [...best.values()].filter(({ isPage }) => isPage).map(({ capture }) => ({ url: capture.url }));
    await writeReplaySeeds(this.#ports.store, this.#crawl, [{ id: EVERY_PAGE, urls }]);
    return best.size;
  }
}
