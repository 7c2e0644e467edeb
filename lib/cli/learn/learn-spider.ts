import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { UsageError } from '../../base/errors.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { defineItem } from '../../model/item.ts';
import { ENOUGH_ROWS } from '../../results/edition/judge.ts';
import { tablesOf } from '../../results/tables/tables.ts';
import { isFilled } from '../../results/tables/values.ts';
import { learnSelectors, pageOf } from '../../spider/response/learn.ts';
import type { Response } from '../../spider/response/response.ts';
import { savePage } from '../../testing/saved-page.ts';
import { politely } from '../pages/polite.ts';
import type { Visit } from '../pages/visit.ts';
import { kindOf } from './columns.ts';
import { assertShown, type Typed } from './examples.ts';
import { readListing } from './listing.ts';
import { type Column, type Lesson, pagesFolder, type Row, spiderSource, tableOf, testSource } from './source.ts';

const MORE_PAGES = 4;
const SAVED_PAGES = 3;

export interface Learned extends Lesson {
  readonly pages: readonly Response[];
  readonly rows: readonly Row[];
}

/** From all over a listing, whose first entries are often of a special kind. */
function spread(links: readonly string[]): string[] {
  const step = Math.max(1, Math.floor(links.length / MORE_PAGES));
  return [...new Set([...links.filter((_, at) => at % step === step - 1), ...links])];
}

export async function learnSpider(
  visit: Visit,
  name: string,
  typed: readonly Typed[],
  from?: string,
): Promise<Learned> {
  const names = new Set(typed.flatMap(({ values }) => Object.keys(values)));
  let key = 'url';
  while ([...names].some((field) => field.toLowerCase() === key)) key = `page_${key}`;
  // Throws for a name that no table or column can have.
  const shape = Object.fromEntries([...names].map((field) => [field, z.string()]));
  tablesOf([{ name, items: [defineItem(tableOf(name), shape)] }]);
  const site = politely(visit);
  const examples: { response: Response; values: Typed['values'] }[] = [];
  for (const { url, values } of typed) {
    const response = await site.get(url);
    assertShown(response, values);
    examples.push({ response, values });
  }
  const urls = examples.map(({ response }) => response.url);
  const listing =
    from === undefined ? undefined : readListing(await site.get(from), [...urls, ...typed.map(({ url }) => url)]);
  const more = await site.some(spread(listing?.links.filter((url) => !urls.includes(url)) ?? []), MORE_PAGES);
  for (const response of more.values()) examples.push({ response, values: {} });
  const pages = examples.map(({ response }) => response);

  const selectors = learnSelectors(examples);
  const found = pages.map((page) => page.extract(selectors));
  const locale = contentTools().localeOf(pageOf(pages[0]!));
  const columns = Array.from(names, (field): Column => {
    if (!Object.hasOwn(selectors, field))
      throw new UsageError(
        `No one selector gives the values of ${field}. Give values that stand in the same place, and all of a list's.`,
      );
    const query = [selectors[field]!].flat()[0]!;
    const texts = found.flatMap((values) => values[field] ?? []);
    const given = typed.flatMap(({ values }) => (Object.hasOwn(values, field) ? values[field]! : []))[0]!;
    return {
      name: field,
      query,
      isList: Array.isArray(selectors[field]),
      kind: kindOf(field, query, texts, given, pages[0]!, locale),
    };
  });
  const rows = pages.map((page, at): Row => {
    const cells = columns.map(({ name: field, kind }) => {
      const value = found[at]![field] ?? null;
      return [
        field,
        Array.isArray(value) ? value.map((text) => kind.read(text, page)) : value && kind.read(value, page),
      ];
    });
    return { [key]: page.url, ...(Object.fromEntries(cells) as Row) };
  });
  const startUrls = listing ? [listing.response.url] : urls;
  const hosts = [...new Set([...startUrls, ...urls, ...more.keys()].map((url) => new URL(url).hostname))];
  const isSmall = !listing || (listing.links.length < ENOUGH_ROWS && !listing.response.nextPage());
  const checked = isSmall ? [...names].filter((field) => rows.every((row) => isFilled(row[field]))) : [];
  return { name, key, checked, columns, startUrls, hosts, listing, render: visit.ctx.settings.render, pages, rows };
}

export function writeSpider(learned: Learned, spiderFile: string, testFile: string): void {
  const folder = pagesFolder(learned.name);
  for (const each of [folder, dirname(spiderFile)]) mkdirSync(each, { recursive: true });
  for (const [at, page] of learned.pages.slice(0, SAVED_PAGES).entries())
    savePage(join(folder, `${at + 1}.page`), page);
  if (learned.listing) savePage(join(folder, 'listing.page'), learned.listing.response);
  writeFileSync(testFile, testSource(learned, learned.rows.slice(0, SAVED_PAGES)));
  writeFileSync(spiderFile, spiderSource(learned));
}
