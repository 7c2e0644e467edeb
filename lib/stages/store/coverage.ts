import { allFinished } from '../../base/concurrency.ts';
import { itemTypes } from '../../model/document.ts';
import type { Item } from '../../model/item.ts';
import { isFilled } from '../../results/tables/values.ts';
import { addCounters } from '../../state/counters.ts';
import type { BatchContext } from '../../worker/context.ts';

/** How many of a batch's stored items have each field filled. */
export class Coverage {
  readonly #batch: BatchContext;
  readonly #tables = new Map<string, { items: number; readonly fields: string[]; readonly filled: number[] }>();

  constructor(batch: BatchContext) {
    this.#batch = batch;
  }

  add({ table, data }: Item): void {
    let counts = this.#tables.get(table);
    if (!counts) {
      const fields = Object.keys(itemTypes(this.#batch).find((type) => type.table === table)!.schema.shape);
      this.#tables.set(table, (counts = { items: 0, fields, filled: fields.map(() => 0) }));
    }
    counts.items++;
    for (const [index, field] of counts.fields.entries())
      if (isFilled((data as Record<string, unknown>)[field])) counts.filled[index]!++;
  }

  /** Counts `items/<table>` and `filled/<table>.<field>` in one write, so that a repeated batch keeps them in step. */
  async save(): Promise<void> {
    const { ports, crawl } = this.#batch;
    await allFinished(
      Array.from(this.#tables, ([table, { items, fields, filled }]) =>
        addCounters(ports.ledger, crawl.id, `coverage-${table}`, {
          [`items/${table}`]: items,
          ...Object.fromEntries(fields.map((field, index) => [`filled/${table}.${field}`, filled[index]!])),
        }),
      ),
    );
  }
}
