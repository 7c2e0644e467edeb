import { gunzipSync } from 'node:zlib';
import { allFinished } from '../../base/concurrency.ts';
import { counted } from '../../base/counted.ts';
import type { Step } from '../../model/jobs.ts';
import type { ItemsMessage, PackedItem } from '../../model/messages.ts';
import { readableData } from '../../model/packed-items.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { readBody } from '../../ports/store.ts';
import { Tally } from '../../state/counters.ts';
import { type Provenance, RowFiles, toStoredRow } from '../../results/tables/stored-rows.ts';
import { InvalidItem } from '../../results/tables/tables.ts';
import { itemPartKey } from '../../state/partitions.ts';
import type { BatchContext } from '../../worker/context.ts';
import { Coverage } from './coverage.ts';
import type { ItemResult } from './process-item.ts';

/** Far under Athena's 32 MB a row. */
const MAX_INVALID_DATA_LENGTH = 1_000_000;

/** One handling of one message, and what has come of its items. */
export interface Processed {
  readonly message: ItemsMessage;
  readonly from: Provenance;
  /** The items stored, by table. */
  readonly tables: Map<string, number>;
  invalid: number;
  /** What its pipelines did with shared state, if the page is to be remembered. */
  readonly steps?: Step[];
}

/** Gives what becomes of some of a message's items. `offset` is the place of the first among them all. */
export type Process = (items: readonly PackedItem[], offset: number) => Promise<readonly ItemResult[]>;

/**
 * The rows and counts that a batch's items come to. It keeps no item, so a page may have more than would fit in memory.
 * A table still gets one file: with two, a crash between them would leave half a page under the lowest `write_id`.
 */
export class Harvest {
  readonly files: RowFiles;
  readonly coverage: Coverage;
  readonly #batch: BatchContext;
  readonly #dropped = new Tally();
  readonly #partKeys = new Set<string>();
  #items = 0;
  #invalid = 0;
  #firstInvalid: string | undefined;

  constructor(batch: BatchContext) {
    this.#batch = batch;
    this.files = new RowFiles(batch.crawl, uniqueToken(batch.ports.clock));
    this.coverage = new Coverage(batch);
  }

  /** Processes the messages side by side, but for those whose items are in parts, which go a part at a time. */
  async gather(all: readonly Processed[], processorOf: (one: Processed) => Process): Promise<void> {
    const whole = all.filter(({ message }) => message.type === 'items');
    const results = await allFinished(whole.map((one) => processorOf(one)(one.message.items, 0)));
    for (const [index, one] of whole.entries()) this.#add(one, one.message.items, results[index]!);
    for (const one of all.filter(({ message }) => message.type === 'parts')) {
      const process = processorOf(one);
      let offset = 0;
      for await (const items of this.#partsOf(one.message)) {
        this.#add(one, items, await process(items, offset));
        offset += items.length;
      }
    }
  }

  async *#partsOf({ crawl, job, items }: ItemsMessage): AsyncGenerator<readonly PackedItem[]> {
    for (const { data } of items.filter(({ partBytes }) => partBytes)) {
      const key = itemPartKey(crawl, job.id, data as string);
      this.#partKeys.add(key);
      yield JSON.parse(gunzipSync(await readBody(this.#batch.ports.store, { key })).toString()) as PackedItem[];
    }
    yield items.filter(({ partBytes }) => !partBytes);
  }

  #add(one: Processed, items: readonly PackedItem[], results: readonly ItemResult[]): void {
    const { message, from, tables } = one;
    for (const [index, result] of results.entries()) {
      if ('row' in result) {
        this.files.add(result.row);
        this.coverage.add(result.item);
        tables.set(result.item.table, (tables.get(result.item.table) ?? 0) + 1);
        this.#items++;
      } else if ('dropped' in result) this.#dropped.inc(result.dropped);
      else {
        const { table, data } = items[index]!;
        const kept = {
          item: table,
          url: message.job.kind === 'page' ? message.job.request.url : undefined,
          reason: result.invalid,
          data: readableData(data).slice(0, MAX_INVALID_DATA_LENGTH),
        };
        this.files.add(toStoredRow(InvalidItem, kept, from));
        one.invalid++;
        this.#invalid++;
        this.#firstInvalid ??= result.invalid;
      }
    }
  }

  /** Call it once the rows have settled, after which no message can need the parts. */
  async close(): Promise<void> {
    const { tally, context, ports } = this.#batch;
    tally.inc('items', this.#items);
    tally.inc('items_invalid', this.#invalid);
    for (const [reason, count] of Object.entries(this.#dropped.take()))
      context.stats.inc(`items_dropped/${reason}`, count);
    if (this.#invalid > 0)
      context.log.warning(
        `${counted(this.#invalid, 'invalid item')} went to invalid_items. The first: ${this.#firstInvalid}`,
      );
    // Any that stay go with the crawl's working state.
    if (this.#partKeys.size > 0) await ports.store.delete([...this.#partKeys]).catch(() => {});
  }
}
