import { rmSync, writeFileSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { isItem } from '../../model/item.ts';
import { loadSpider } from '../../project/project.ts';
import { type Fields, isFilled } from '../../results/tables/values.ts';
import { createScrape } from '../../spider/middleware/chain.ts';
import type { Response } from '../../spider/response/response.ts';
import type { Spider } from '../../spider/spider.ts';
import type { CrawlContext } from '../../worker/context.ts';

/** Today's page, and the rows that its URL last gave. */
export interface Sample {
  readonly response: Response;
  readonly rows: readonly Fields[];
}

/** Of the pages that had a field, on how many a spider gives the old value, and on how many any value. */
export interface Tally {
  readonly pages: number;
  readonly same: number;
  readonly filled: number;
}

/** Of a page's many rows, a few may have changed since. */
const MOST_ROWS = 0.75;

const textOf = (value: unknown): string =>
  JSON.stringify(value, (_, part: unknown) => (typeof part === 'bigint' ? String(part) : part));

/** Runs a spider's callbacks on the pages. An edition does not record which one a page had, so each is tried. */
export async function rehearse(
  { spider, context }: CrawlContext,
  callbacks: Spider['callbacks'],
  table: string,
  samples: readonly Sample[],
): Promise<(field: string) => Tally> {
  const scrape = createScrape({ ...spider, callbacks }, context);
  const shape = spider.items?.find((item) => item.table === table)?.schema.shape ?? {};
  const given: Fields[][] = [];
  for (const { response } of samples) {
    const items: Fields[] = [];
    for (const callback of Object.keys(callbacks)) {
      for (const output of await scrape(response.replace({ request: { url: response.url, callback } }), context)) {
        if (!isItem(output) || output.table !== table) continue;
        const fields: Fields = {};
        // Field by field, since a broken one makes the whole item invalid.
        for (const [name, schema] of Object.entries(shape))
          fields[name] = (await schema.safeParseAsync((output.data as Fields)[name])).data;
        items.push(fields);
      }
    }
    given.push(items);
  }
  return (field) => {
    const valuesOf = (rows: readonly Fields[]): string[] =>
      rows
        .map((row) => row[field])
        .filter(isFilled)
        .map(textOf);
    const pages = samples
      .map(({ rows }, at) => ({ old: valuesOf(rows), now: new Set(valuesOf(given[at]!)) }))
      .filter(({ old }) => old.length > 0);
    return {
      pages: pages.length,
      same: pages.filter(({ old, now }) => old.filter((text) => now.has(text)).length >= MOST_ROWS * old.length).length,
      filled: pages.filter(({ now }) => now.size > 0).length,
    };
  };
}

/** The callbacks of a spider whose file had this source. The copy lies beside the file, so that its imports are found. */
export async function callbacksOf(file: string, source: string): Promise<Spider['callbacks']> {
  const copy = join(dirname(file), `.repair-${process.pid}${extname(file)}`);
  writeFileSync(copy, source);
  try {
    return (await loadSpider(copy)).callbacks;
  } finally {
    rmSync(copy);
  }
}
