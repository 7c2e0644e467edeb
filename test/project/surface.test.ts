import { expect, test } from 'vitest';
import { z } from 'zod';
import { FINISH_EVENT, METRICS } from '../../lib/aws/config.ts';
import { commandNames, loadCommand } from '../../lib/cli/main.ts';
import { FORMAT } from '../../lib/protocol/messages.ts';
import { seedBodySchema } from '../../lib/protocol/seed-body.ts';
import { sqlName } from '../../lib/results/columns.ts';
import { namedQueries } from '../../lib/results/named-queries.ts';
import { sqlType, viewColumns } from '../../lib/results/sql.ts';
import { tablesOf } from '../../lib/results/tables.ts';
import { resolveSettings, scrapyName, settingsShape } from '../../lib/settings/settings.ts';
import { site } from '../../lib/spider/site.ts';
import { declarationOf, surfaceOf } from './declarations.ts';

const ENTRY_POINTS = {
  dragline: 'dist/lib/index.d.ts',
  'dragline/testing': 'dist/lib/testing/index.d.ts',
  'dragline/cdk': 'dist/infra/index.d.ts',
};

async function commandLine(name: string) {
  const { positionals = [], options } = await loadCommand(name);
  const flags = Object.entries(options).map(([long, option]) => {
    const value = option.type === 'string' ? ` ${option.choices?.join('|') ?? option.value}` : '';
    return `[${option.short ? `-${option.short}, ` : ''}--${long}${value}]`;
  });
  return [name, ...positionals, ...flags].join(' ');
}

test('the public surface is the one in the committed report', async () => {
  const defaults: Record<string, unknown> = resolveSettings();
  const seen = new Set<string>();
  const entries = Object.entries(ENTRY_POINTS).map(([name, file]) => ({ name, ...surfaceOf(file, seen) }));
  const sections: [string, string[]][] = [
    ...entries.map(({ name, names }): [string, string[]] => [`Exports of ${name}`, names]),
    ['Commands', await Promise.all(commandNames().sort().map(commandLine))],
    [
      'Settings',
      Object.keys(settingsShape)
        .map((name) => `${scrapyName(name)} = ${JSON.stringify(defaults[name]) ?? 'none'}`)
        .sort(),
    ],
    [
      'Seed',
      Object.entries(z.toJSONSchema(seedBodySchema, { unrepresentable: 'any' }).properties!).map(
        ([name, schema]) => `${name} ${JSON.stringify(schema)}`,
      ),
    ],
    [
      'Finish event and metrics',
      [
        JSON.stringify(FINISH_EVENT),
        declarationOf('dist/lib/protocol/crawls.d.ts', 'FinishEvent'),
        JSON.stringify(METRICS),
        declarationOf('dist/lib/aws/config.d.ts', 'MetricName'),
      ],
    ],
    [
      'Tables',
      tablesOf([site]).map(
        (table) =>
          `${table.name} (${viewColumns(table)
            .map((column) => `${sqlName(column)} ${sqlType(column.type, 'trino')}`)
            .join(', ')})`,
      ),
    ],
    ['Named queries', namedQueries(tablesOf([site])).map(({ name }) => name)],
    ['A crawl in --json', [declarationOf('dist/lib/cli/crawl-json.d.ts', 'CrawlJson')]],
    ['Stored format', [String(FORMAT)]],
    ...entries.map(({ name, declarations }): [string, string[]] => [`Declarations behind ${name}`, declarations]),
  ];
  const report = sections
    .map(([title, lines]) => `# ${title}\n\n${lines.map((line) => line.trimEnd()).join('\n')}\n`)
    .join('\n');
  expect(entries.flatMap(({ declarations }) => declarations).filter((text) => /\bany\b/.test(text))).toEqual([]);
  await expect(report).toMatchFileSnapshot('../../docs/public-surface.txt');
});
