import type { JsonObject } from '../base/json.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import type { Settings } from '../settings/settings.ts';
import type { Item } from '../spider/item.ts';

/** What a crawl would be given on the command line. */
export interface TestInput {
  /** As with `-a`. */
  readonly args?: JsonObject;
  /** As with `-s`. The project's `dragline.config.ts` is not read. */
  readonly settings?: Settings;
}

/** What a test can see of any run. */
export interface TestOutput {
  /** The fields of the items, as validation left them: of one type, or with none of all. */
  readonly items: {
    <Data>(type: ((fields: never) => Item<string, Data>) & { readonly table: string }): Data[];
    (): unknown[];
  };
  /** Each line that was logged, as in `WARNING: …`. */
  readonly logs: readonly string[];
}

/** Collects a run's items and log. */
export function createRecorder(): { output: TestOutput; items: Item[]; log: WorkerPorts['log'] } {
  const items: Item[] = [];
  const logs: string[] = [];
  const fieldsOf = (type?: { table: string }): unknown[] =>
    items.filter(({ table }) => !type || table === type.table).map(({ data }) => data);
  return {
    output: { items: fieldsOf as TestOutput['items'], logs },
    items,
    log: (level, message) => logs.push(`${level}: ${message}`),
  };
}
