import { expect, test } from 'vitest';
import type { z } from 'zod';
import { archiveSettings } from '../../../lib/model/settings/archive.ts';
import { crawlSettings } from '../../../lib/model/settings/crawl.ts';
import { downloadSettings } from '../../../lib/model/settings/download.ts';
import { politenessSettings } from '../../../lib/model/settings/politeness.ts';
import { renderSettings } from '../../../lib/model/settings/render.ts';
import { SCRAPY_ONLY } from '../../../lib/model/settings/scrapy-only.ts';
import { scrapyName, settingsShape } from '../../../lib/model/settings/settings.ts';

const code = (text: string) => `\`${text}\``;
const row = (...cells: string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
const table = (head: string[], rows: string[]) => [row(...head), row(...head.map(() => '---')), ...rows].join('\n');

function tableOf(shape: Record<string, z.ZodType>) {
  const rows = Object.entries(shape).map(([name, schema]) => {
    const value = schema.parse(undefined);
    const choices: string[] =
      (schema as any).unwrap?.().options?.filter((one: unknown) => typeof one === 'string') ?? [];
    const meaning = schema.description! + (choices.length > 0 ? ` One of ${choices.map(code).join(', ')}.` : '');
    return row(
      code(scrapyName(name)),
      value === undefined ? 'none' : code(JSON.stringify(value)),
      meaning.replace(/(?<=\w_)\*/g, '\\*'),
    );
  });
  return table(['Setting', 'Default', 'Meaning'], rows);
}

const reference =
  () => `<!-- Generated from lib/model/settings/. To renew it: npx vitest run test/model/settings --update -->

# Settings

Settings keep Scrapy's names and units: times are in seconds and sizes in bytes. In code a name is in camelCase, so
\`DOWNLOAD_DELAY\` is \`downloadDelay\`. Each of these wins over the one before:

1. the default;
2. the project's \`dragline.config.ts\`;
3. the spider's \`settings\`;
4. \`-s NAME=value\` on the command line, or \`settings\` in a seed.

\`\`\`ts
// dragline.config.ts
import type { Settings } from 'dragline';

export default { botName: 'acme', depthLimit: 5 } satisfies Settings;
\`\`\`

After \`-s\`, a list is \`404,410\` or JSON, an object is JSON, and a boolean is \`true\`, \`false\`, \`1\` or \`0\`. An unknown
name or a bad value is refused before the crawl starts. A spider's own parameters belong in its
[\`args\`](spiders.md#options).

## Crawling

${tableOf(crawlSettings)}

## Politeness

${tableOf(politenessSettings)}

## Downloading

${tableOf(downloadSettings)}

## Rendering

${tableOf(renderSettings)}

## The archive and files

${tableOf(archiveSettings)}

## Scrapy's settings that have no meaning here

These are refused, with the advice beside them.

${table(
  ['Setting', 'Instead'],
  SCRAPY_ONLY.map(([names, advice]) => row(names.split(' ').map(code).join(', '), advice)),
)}
`;

test('every setting is described', () => {
  expect(Object.entries(settingsShape).filter(([, schema]) => !schema.description)).toEqual([]);
});

test('every setting has a row', () => {
  const page = reference();
  expect(Object.keys(settingsShape).filter((name) => !page.includes(row(code(scrapyName(name)))))).toEqual([]);
});

test('docs/settings.md is current', async () => {
  await expect(reference()).toMatchFileSnapshot('../../../docs/settings.md');
});
