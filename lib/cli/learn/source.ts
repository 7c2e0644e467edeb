import { literal } from '../output/literal.ts';
import type { Cell, Kind } from './columns.ts';
import type { Listing } from './listing.ts';

export interface Column {
  readonly name: string;
  readonly query: string;
  readonly isList: boolean;
  readonly kind: Kind;
}

export type Row = Readonly<Record<string, Cell | Cell[]>>;

/** All that was learned. */
export interface Lesson {
  readonly name: string;
  /** The field that holds the page's URL. */
  readonly key: string;
  readonly columns: readonly Column[];
  readonly startUrls: readonly string[];
  readonly hosts: readonly string[];
  readonly listing: Listing | undefined;
  readonly render: unknown;
  /** The fields that need a check of their own, as the table is too small for the guards to miss them. */
  readonly checked: readonly string[];
}

/** Where a learned spider's test has its pages. */
export const pagesFolder = (name: string): string => `test/pages/${name}`;

export const tableOf = (name: string): string => name.toLowerCase().replaceAll('-', '_');

const WIDTH = 120;

function codeOf(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(codeOf).join(', ')}]`;
  if (value instanceof Date) return `new Date('${value.toISOString()}')`;
  return typeof value === 'string' ? literal(value) : String(value);
}

/** A property with a plain value, broken as formatters break one that is too long. */
function property(indent: number, name: string, value: unknown): string {
  const pad = ' '.repeat(indent);
  const line = `${pad}${name}: ${codeOf(value)},`;
  if (line.length <= WIDTH) return line;
  if (Array.isArray(value))
    return [`${pad}${name}: [`, ...value.map((each) => `${pad}  ${codeOf(each)},`), `${pad}],`].join('\n');
  return name.length < 5 ? line : `${pad}${name}:\n${pad}  ${codeOf(value)},`;
}

function fieldCode({ name, kind, isList }: Column): string {
  if (!isList) return kind.code(`found.${name}`);
  const each = kind.code('text').replace(/^text && /, '');
  return each === 'text' ? `found.${name}` : `found.${name}.map((text) => ${each})`;
}

function listingCallback({ pattern }: Listing): string {
  const links = pattern ? 'links.extractLinks(response)' : 'response.records().flatMap(({ url }) => url ?? [])';
  return `    *parse(response) {
      const pages = ${links};
      yield* response.followAll(pages, 'item');
      const next = response.nextPage();
      if (next && pages.length > 0) yield* response.followAll([next], 'parse');
    },
`;
}

export function spiderSource({ name, key, columns, startUrls, hosts, listing, render, checked }: Lesson): string {
  const coverage = checked.map((field) => `      '${tableOf(name)}.${field}': 0.5,\n`).join('');
  const needs = new Set([
    ...(listing?.pattern ? ['LinkExtractor'] : []),
    ...columns.flatMap(({ kind }) => kind.needs ?? []).sort(),
  ]);
  const schemaOf = ({ kind, isList }: Column): string =>
    isList ? `z.array(${kind.schema}${kind.needs ? '.nullable()' : ''})` : `${kind.schema}.nullable()`;
  const lines = (write: (column: Column) => string): string => columns.map(write).join('\n');
  return `import { ${['defineItem', 'defineSpider', ...needs, 'z'].join(', ')} } from 'dragline';

const Item = defineItem(
  ${literal(tableOf(name))},
  {
    ${key}: z.url(),
${lines((column) => `    ${column.name}: ${schemaOf(column)},`)}
  },
  { key: '${key}' },
);
${listing?.pattern ? `\nconst links = new LinkExtractor({ allow: ${String(listing.pattern)} });\n` : ''}
export default defineSpider({
  name: ${literal(name)},
${property(2, 'allowedDomains', hosts)}
${property(2, 'startUrls', startUrls)}
${render ? `  settings: { render: ${codeOf(render)} },\n` : ''}  items: [Item],
${coverage && `  checks: {\n    minCoverage: {\n${coverage}    },\n  },\n`}  callbacks: {
${listing ? listingCallback(listing) : ''}    *${listing ? 'item' : 'parse'}(response) {
      // If the site changes, "dragline repair ${name}" proposes new selectors.
      const found = response.extract({
${lines(({ name: field, query, isList }) => property(8, field, isList ? [query] : query))}
      });
      yield Item({
        ${key}: response.url,
${lines((column) => `        ${column.name}: ${fieldCode(column)},`)}
      });
    },
  },
});
`;
}

/** The pages of the rows are saved as 1.page, 2.page and so on, and the listing as listing.page. */
export function testSource({ name, listing }: Lesson, rows: readonly Row[]): string {
  const items = rows.map(
    (row, at) => `
test('page ${at + 1} gives its item', async () => {
  const { items } = await runCallback(spider, '${listing ? 'item' : 'parse'}', saved('${at + 1}.page'));
  expect(items()).toEqual([
    {
${Object.entries(row)
  .map(([field, value]) => property(6, field, value))
  .join('\n')}
    },
  ]);
});
`,
  );
  const next = listing?.response.nextPage();
  const links =
    listing &&
    `
test('the listing leads to items${next ? ' and to its next page' : ''}', async () => {
  const { requests } = await runCallback(spider, 'parse', saved('listing.page'));
  const urlsFor = (name: string) => requests.filter(({ callback }) => callback === name).map(({ url }) => url);
  expect(urlsFor('item')).toContain(${literal(listing.links[0]!)});
  expect(urlsFor('parse')).toEqual(${codeOf(next ? [next] : [])});
});
`;
  return `import { loadPage, runCallback } from 'dragline/testing';
import { expect, test } from 'vitest';
import spider from '../spiders/${name}.ts';

const saved = (file: string) => loadPage(new URL(\`pages/${name}/\${file}\`, import.meta.url));
${links ?? ''}${items.join('')}`;
}
