import { crc32 } from 'node:zlib';
import { type Fact, keyOf } from './rules.ts';

const LARGE_ROWS = 10_000;
const PARTS = 1024;
/** Enough of an id to tell pages apart, as the list has to fit in a ledger entry. */
const ID_START = 12;

/** A feed's rows may not fit in memory together, so those of a large page are dealt into parts, each taken as a page. */
export class LargePages {
  readonly #saved: string[];
  readonly #ids: Set<string>;
  readonly #withInvalid = new Set<string>();

  /** It adds to `saved`, which is kept with the comparison's place. */
  constructor(saved: string[]) {
    this.#saved = saved;
    this.#ids = new Set(saved);
  }

  has(id: string): boolean {
    return this.#ids.size > 0 && this.#ids.has(id.slice(0, ID_START));
  }

  /** The groups that a page's fact belongs in. */
  groupsOf(id: string, fact: Fact): string[] {
    const isLarge = fact.kind === 'held' ? fact.page.isLarge : fact.kind === 'request' && fact.items > LARGE_ROWS;
    if (isLarge && !this.has(id)) {
      this.#saved.push(id.slice(0, ID_START));
      this.#ids.add(id.slice(0, ID_START));
    }
    if (!this.has(id)) return [id];
    if (fact.kind !== 'request' && fact.kind !== 'invalid')
      return [`${id} ${crc32(keyOf(fact, { id, isLarge: true })) % PARTS}`];
    if (fact.kind === 'invalid' && this.#withInvalid.has(id)) return [];
    if (fact.kind === 'invalid') this.#withInvalid.add(id);
    // Every part has to hear of it, and so have the rows from when the page was small.
    return [id, ...Array.from({ length: PARTS }, (_, part) => `${id} ${part}`)];
  }
}
