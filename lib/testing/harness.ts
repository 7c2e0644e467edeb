import type { JsonObject } from '../base/json.ts';
import type { Item } from '../model/item.ts';
import type { Settings } from '../model/settings/settings.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import type { Config } from '../spider/compose/config.ts';

/** What a crawl would be given on the command line. */
export interface TestInput {
  /** As with `-a`. */
  readonly args?: JsonObject;
  /** As with `-s`. */
  readonly settings?: Settings;
  /** The default export of `dragline.config.ts`, which is not read unless it is given here. */
  readonly config?: Config;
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
