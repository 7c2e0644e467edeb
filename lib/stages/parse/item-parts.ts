import { gzipSync } from 'node:zlib';
import { mapLimited } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import type { Json } from '../../base/json.ts';
import { isItem, type Item } from '../../model/item.ts';
import type { PackedItem } from '../../model/messages.ts';
import { packItem } from '../../model/packed-items.ts';
import type { Output } from '../../spider/middleware.ts';
import { itemPartKey } from '../../state/partitions.ts';
import type { BatchContext } from '../../worker/context.ts';

const PART_BYTES = 2 * 1024 * 1024;
/** What a value takes in memory besides its text. */
const VALUE_BYTES = 32;
const PUTS_AT_ONCE = 8;

function sizeOf(value: Json | undefined): number {
  if (typeof value === 'string') return VALUE_BYTES + value.length;
  let size = VALUE_BYTES;
  if (typeof value === 'object' && value !== null) for (const field of Object.values(value)) size += sizeOf(field);
  return size;
}

/**
 * Gathers one page's items. Those of a large feed would fill the memory of each stage, so they are compressed into parts
 * as they come, and the message names the parts.
 */
export class ItemParts {
  readonly #files = new Map<string, Uint8Array>();
  readonly #parts: PackedItem[] = [];
  #loose: PackedItem[] = [];
  #bytes = 0;

  add(item: Item): void {
    const packed = packItem(item);
    this.#loose.push(packed);
    if ((this.#bytes += sizeOf(packed.data)) < PART_BYTES) return;
    const text = JSON.stringify(this.#loose);
    const [digest, file] = [sha1(text), gzipSync(text, { level: 1 })];
    this.#files.set(digest, file);
    this.#parts.push({ table: '', data: digest, partBytes: file.length });
    [this.#loose, this.#bytes] = [[], 0];
  }

  /** Takes the items among a callback's values, and gives the rest. */
  readonly drain = <T extends Output>(values: readonly T[]): T[] =>
    values.filter((value) => {
      if (isItem(value)) this.add(value);
      return !isItem(value);
    });

  get items(): PackedItem[] {
    return this.#parts.concat(this.#loose);
  }

  /** Stores the parts that are among `items`. It comes before the message that names them. */
  async store({ ports, crawl }: BatchContext, job: string, items: readonly PackedItem[]): Promise<void> {
    if (this.#files.size === 0) return;
    const digests = new Set(items.flatMap(({ data, partBytes }) => (partBytes ? [data as string] : [])));
    await mapLimited([...digests], PUTS_AT_ONCE, (digest) =>
      ports.store.put(itemPartKey(crawl.id, job, digest), this.#files.get(digest)!),
    );
  }
}
