import { expect, test } from 'vitest';
import { z } from 'zod';
import { commandNames, loadCommand } from '../../lib/cli/main.ts';
import { FORMATS } from '../../lib/model/formats.ts';
import { resolveSettings, scrapyName, settingsShape } from '../../lib/model/settings/settings.ts';
import { sqlName } from '../../lib/results/tables/columns.ts';
import { namedQueries } from '../../lib/results/sql/named-queries.ts';
import { sqlType } from '../../lib/results/sql/dialects.ts';
import { viewsOf } from '../../lib/results/sql/relations.ts';
import { tablesOf } from '../../lib/results/tables/tables.ts';
import { FINISH_EVENT, METRICS } from '../../lib/runtime/aws/config.ts';
import { site } from '../../lib/spider/generic/site.ts';
import { seedBodySchema } from '../../lib/stages/seed/seed-body.ts';
import { declarationOf, surfaceOf } from './declarations.ts';

const ENTRY_POINTS = {
  dragline: 'dist/lib/index.d.ts',
  'dragline/run': 'dist/lib/run/index.d.ts',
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
        declarationOf('dist/lib/model/crawl.d.ts', 'FinishEvent'),
        declarationOf('dist/lib/model/crawl.d.ts', 'Changes'),
        declarationOf('dist/lib/model/crawl.d.ts', 'ChangeCounts'),
        JSON.stringify(METRICS),
        declarationOf('dist/lib/runtime/aws/config.d.ts', 'MetricName'),
      ],
    ],
    [
      'Tables',
      viewsOf(tablesOf([site])).map(
        (view) =>
          `${view.name} (${view.columns
            .map((column) => `${sqlName(column)} ${sqlType(column.type, 'trino')}`)
            .join(', ')})`,
      ),
    ],
    ['Named queries', namedQueries(tablesOf([site])).map(({ name }) => name)],
    ['A crawl in --json', [declarationOf('dist/lib/cli/backend/crawl-json.d.ts', 'CrawlJson')]],
    ['Stored formats', [JSON.stringify(FORMATS)]],
    ...entries.map(({ name, declarations }): [string, string[]] => [`Declarations behind ${name}`, declarations]),
  ];
  const report = sections
    .map(([title, lines]) => `# ${title}\n\n${lines.map((line) => line.trimEnd()).join('\n')}\n`)
    .join('\n');
  expect(entries.flatMap(({ declarations }) => declarations).filter((text) => /\bany\b/.test(text))).toEqual([]);
  await expect(report).toMatchFileSnapshot('../../docs/public-surface.txt');
});
