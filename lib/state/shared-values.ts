import { gunzipSync, gzipSync } from 'node:zlib';
import { Cache, firstOfEach } from '../base/collections.ts';
import { sha1 } from '../base/hash.ts';
import type { Crawl } from '../model/crawl.ts';
import { unpackData } from '../model/packed-items.ts';
import type { Condition, Entry, Key, Ledger } from '../ports/ledger.ts';
import { listPages } from './entries.ts';
import { crawlPartition, shardPartition } from './partitions.ts';
import { expiryOf } from './retention.ts';

/** A value's entry: its JSON, or the number of parts that hold it. Its tag is the JSON's hash. */
export type Head = Entry<string | number>;

/** With its key, this much is one read unit. */
const MAX_INLINE_BYTES = 3500;
const PART_LENGTH = 300_000;
const CACHED_VALUES = 8;

function frozen(value: unknown): unknown {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

/** A hash of a set, given the JSON of its members. */
export function membersTag(members: readonly string[]): string {
  return sha1([...new Set(members)].sort().join());
}

function claimOf(crawl: string, key: string): Key {
  const sort = sha1(key);
  return { partition: shardPartition(crawl, 'keys', sort), sort };
}

async function ownerIn(ledger: Ledger, crawls: readonly string[], key: string): Promise<string | undefined> {
  const entries = await ledger.get(
    crawls.map((crawl) => claimOf(crawl, key)),
    { consistent: true },
  );
  return entries.find((entry) => entry)?.tag;
}

/** Claims keys within this crawl in one call, and gives the owner of each. Of two claims of one key, the first is made. */
export async function claimKeys(
  ledger: Ledger,
  crawl: Crawl,
  claims: readonly { key: string; owner: string }[],
): Promise<string[]> {
  const firsts = firstOfEach(claims, ({ key }) => key);
  const entry = { value: true, expiresAt: expiryOf(crawl), if: 'absent' } as const;
  const results = await ledger.put(
    firsts.map(({ key, owner }) => ({ ...claimOf(crawl.id, key), tag: owner, ...entry })),
  );
  const owners = new Map(
    results.map((one, at) => [firsts[at]!.key, one.written ? firsts[at]!.owner : one.current!.tag]),
  );
  return claims.map(({ key }) => owners.get(key)!);
}

/** Claims a key of `isFirst`, and gives its owner. A retry is published with the crawls before it, so their claims stand. */
export async function claimKey(ledger: Ledger, crawl: Crawl, key: string, owner: string): Promise<string> {
  const earlier = crawl.retryOf && (await ownerIn(ledger, crawl.retryOf, key));
  return earlier ?? (await claimKeys(ledger, crawl, [{ key, owner }]))[0]!;
}

export function keyOwner(ledger: Ledger, crawl: Crawl, key: string): Promise<string | undefined> {
  return ownerIn(ledger, [crawl.id, ...(crawl.retryOf ?? [])], key);
}

/**
 * A crawl's shared state as ledger entries. A large value is in parts that are named by its hash, so a worker reads them
 * once and afterwards only the small head. A retry also sees what the crawls before it wrote.
 */
export class SharedValues {
  readonly #ledger: Ledger;
  /** This crawl's, and then those of the crawls that it retries. */
  readonly #partitions: readonly string[];
  readonly #large = new Cache<Promise<unknown> | undefined>(CACHED_VALUES);
  /** By batch, the heads that it has read. Its messages were all queued before it began, so one read serves them all. */
  readonly #heads = new WeakMap<object, Map<string, Promise<Head | undefined>>>();

  constructor(ledger: Ledger, crawls: readonly string[]) {
    this.#ledger = ledger;
    this.#partitions = crawls.map((crawl) => crawlPartition(crawl, 'state'));
  }

  async #find<V>(sort: string, partitions = this.#partitions): Promise<Entry<V> | undefined> {
    if (partitions.length === 0) return undefined;
    const keys = partitions.map((partition) => ({ partition, sort }));
    return (await this.#ledger.get<V>(keys, { consistent: true })).find(Boolean);
  }

  /** Gives the entry that stands. */
  async #put<V>(sort: string, tag: string, value: V, condition?: Condition): Promise<Entry<V>> {
    const entry = { partition: this.#partitions[0]!, sort, tag, value };
    const [result] = await this.#ledger.put([{ ...entry, if: condition }]);
    return result!.written ? entry : result!.current!;
  }

  #partKeys({ partition, tag }: Pick<Head, 'partition' | 'tag'>, count: number): Key[] {
    return Array.from({ length: count }, (_, index) => ({ partition, sort: `part ${tag} ${index}` }));
  }

  #headsOf(batch?: object): Map<string, Promise<Head | undefined>> | undefined {
    if (batch && !this.#heads.has(batch)) this.#heads.set(batch, new Map());
    return batch && this.#heads.get(batch);
  }

  readAfresh(batch: object): void {
    this.#heads.delete(batch);
  }

  head(name: string, batch?: object): Promise<Head | undefined> {
    const head = this.#headsOf(batch)?.get(name) ?? this.#find<Head['value']>(`value ${sha1(name)}`);
    this.#headsOf(batch)?.set(name, head);
    return head;
  }

  /** Frozen, as other calls on this worker get the same object. */
  async valueOf(head: Head): Promise<unknown> {
    const decode = (json: string): unknown => frozen(unpackData(JSON.parse(json)));
    if (typeof head.value === 'string') return decode(head.value);
    let value = this.#large.get(head.tag);
    if (!value) {
      value = this.#ledger.get<string>(this.#partKeys(head, head.value), { consistent: true }).then((parts) => {
        const zipped = Buffer.from(parts.map((part) => part!.value).join(''), 'base64');
        return decode(gunzipSync(zipped).toString());
      });
      this.#large.set(head.tag, value);
      value.catch(() => this.#large.set(head.tag, undefined));
    }
    return value;
  }

  /** The parts go first, so a crash leaves no head without them. Gives the head that stands. */
  async write(name: string, json: string, condition?: 'absent', batch?: object): Promise<Head> {
    const tag = sha1(json);
    let value: Head['value'] = json;
    if (Buffer.byteLength(json) > MAX_INLINE_BYTES) {
      const text = gzipSync(json).toString('base64');
      value = Math.ceil(text.length / PART_LENGTH);
      const parts = this.#partKeys({ partition: this.#partitions[0]!, tag }, value);
      await this.#ledger.put(
        parts.map((key, at) => ({ ...key, tag, value: text.slice(at * PART_LENGTH, (at + 1) * PART_LENGTH) })),
      );
    }
    const head = await this.#put(`value ${sha1(name)}`, tag, value, condition);
    this.#headsOf(batch)?.set(name, Promise.resolve(head));
    return head;
  }

  /** The sort key of a set's member. With none, what all of the set's keys start with. */
  #memberSort(name: string, json?: string): string {
    return `member ${sha1(name)} ${json === undefined ? '' : sha1(json)}`;
  }

  /** Gives the member's owner. As with a request's claim, the owner survives a redelivery. */
  async claim(name: string, json: string, owner: string): Promise<string> {
    const sort = this.#memberSort(name, json);
    return ((await this.#find(sort, this.#partitions.slice(1))) ?? (await this.#put(sort, owner, json, 'absent'))).tag;
  }

  async ownerOf(name: string, json: string): Promise<string | undefined> {
    return (await this.#find(this.#memberSort(name, json)))?.tag;
  }

  /** Each as JSON. */
  async members(name: string): Promise<string[]> {
    const prefix = this.#memberSort(name);
    const members: string[] = [];
    for (const partition of this.#partitions) {
      for await (const page of listPages<string>(this.#ledger, partition, prefix)) {
        const own = page.filter(({ sort }) => sort.startsWith(prefix));
        members.push(...own.map(({ value }) => value));
        if (own.length < page.length) break;
      }
    }
    return members;
  }
}
