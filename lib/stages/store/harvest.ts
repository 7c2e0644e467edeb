import { gunzipSync } from 'node:zlib';
import { allFinished, mapLimited } from '../../base/concurrency.ts';
import { counted } from '../../base/counted.ts';
import type { PackedItem } from '../../model/messages.ts';
import { readableData } from '../../model/packed-items.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { readBody } from '../../ports/store.ts';
import { RowFiles, toStoredRow } from '../../results/tables/stored-rows.ts';
import { InvalidItem } from '../../results/tables/tables.ts';
import { isFilled } from '../../results/tables/values.ts';
import { addCounters, Tally } from '../../state/counters.ts';
import { itemPartKey } from '../../state/partitions.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type ItemResult, type PageItem, type Processed, typeOf } from './process-item.ts';

/** Far under Athena's 32 MB a row. */
const MAX_INVALID_DATA_LENGTH = 1_000_000;

/**
 * The rows and counts that a batch's items come to. It keeps no item, so a page may have more than would fit in memory.
 * A table still gets one file: with two, a crash between them would leave half a page under the lowest `write_id`.
 */
export class Harvest {
  readonly files: RowFiles;
  readonly #batch: BatchContext;
  /** By table, the items stored, and how many of them have each field filled. */
  readonly #tables = new Map<string, { items: number; readonly fields: string[]; readonly filled: number[] }>();
  readonly #dropped = new Tally();
  readonly #partKeys = new Set<string>();
  #invalid = 0;
  #firstInvalid: string | undefined;

  constructor(batch: BatchContext) {
    this.#batch = batch;
    this.files = new RowFiles(batch.crawl, uniqueToken(batch.ports.clock));
  }

  /** Processes the pages' items side by side, but for those that are in parts, which go a part at a time. */
  async gather(pages: readonly Processed[], process: (item: PageItem) => Promise<ItemResult>): Promise<void> {
    const { ports, settings, crawl } = this.#batch;
    const numbered = (page: Processed, items: readonly PackedItem[]): PageItem[] =>
      items.map((packed) => ({ page, packed, index: page.items++ }));
    const add = async (items: readonly PageItem[]): Promise<void> =>
      (await mapLimited(items, settings.concurrentItems, process)).forEach((result, at) =>
        this.#add(items[at]!, result),
      );
    await add(pages.flatMap((page) => (page.message.type === 'items' ? numbered(page, page.message.items) : [])));
    for (const page of pages.filter(({ message }) => message.type === 'parts')) {
      const { job, items } = page.message;
      for (const { data } of items.filter(({ partBytes }) => partBytes)) {
        const key = itemPartKey(crawl.id, job.id, data as string);
        this.#partKeys.add(key);
        const text = gunzipSync(await readBody(ports.store, { key })).toString();
        await add(numbered(page, JSON.parse(text) as PackedItem[]));
      }
      const loose = items.filter(({ partBytes }) => !partBytes);
      await add(numbered(page, loose));
    }
  }

  #add({ page, packed }: PageItem, result: ItemResult): void {
    if ('dropped' in result) return this.#dropped.inc(result.dropped);
    if ('invalid' in result) {
      const { job } = page.message;
      const url = job.kind === 'page' ? job.request.url : undefined;
      const data = readableData(packed.data).slice(0, MAX_INVALID_DATA_LENGTH);
      this.files.add(toStoredRow(InvalidItem, { item: packed.table, url, reason: result.invalid, data }, page.from));
      page.invalid++;
      this.#invalid++;
      this.#firstInvalid ??= result.invalid;
      return;
    }
    const { table, data } = result.item;
    this.files.add(result.row);
    page.tables.set(table, (page.tables.get(table) ?? 0) + 1);
    if (!this.#tables.has(table)) {
      const fields = Object.keys(typeOf(this.#batch, table).schema.shape);
      this.#tables.set(table, { items: 0, fields, filled: fields.map(() => 0) });
    }
    const counts = this.#tables.get(table)!;
    counts.items++;
    counts.fields.forEach((field, at) => isFilled((data as Record<string, unknown>)[field]) && counts.filled[at]!++);
  }

  /** Counts `items/<table>` and `filled/<table>.<field>` in one write, so that a repeated batch keeps them in step. */
  async saveCoverage(): Promise<void> {
    const { ports, crawl } = this.#batch;
    await allFinished(
      Array.from(this.#tables, ([table, { items, fields, filled }]) =>
        addCounters(ports.ledger, crawl.id, `coverage-${table}`, {
          [`items/${table}`]: items,
          ...Object.fromEntries(fields.map((field, at) => [`filled/${table}.${field}`, filled[at]!])),
        }),
      ),
    );
  }

  /** Call it once the rows have settled, after which no message can need the parts. */
  async close(): Promise<void> {
    const { tally, context, ports } = this.#batch;
    for (const { items } of this.#tables.values()) tally.inc('items', items);
    tally.inc('items_invalid', this.#invalid);
    for (const [reason, count] of Object.entries(this.#dropped.take()))
      context.stats.inc(`items_dropped/${reason}`, count);
    const invalid = counted(this.#invalid, 'invalid item');
    if (this.#invalid > 0) context.log.warning(`${invalid} went to invalid_items. The first: ${this.#firstInvalid}`);
    // Any that stay go with the crawl's working state.
    if (this.#partKeys.size > 0) await ports.store.delete([...this.#partKeys]).catch(() => {});
  }
}
