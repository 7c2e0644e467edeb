import { readdirSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { defineCommand, readArguments } from '../../lib/cli/input/command.ts';
import { commandNames, loadCommand } from '../../lib/cli/main.ts';
import { explain } from '../../lib/cli/output/explain.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { run, spiderSource } from './run.ts';

const manual = readFileSync(new URL('../../docs/command-line.md', import.meta.url), 'utf8');

/** Splits a command line as a shell would, up to a pipe or a redirection. */
function words(line: string): string[] {
  const all = line.slice(line.indexOf('dragline ')).match(/"[^"]*"|'[^']*'|\S+/g)!;
  const end = all.findIndex((word) => /^[|<>#]$/.test(word));
  return all.slice(1, end < 0 ? undefined : end).map((word) => word.replace(/^(["'])(.*)\1$/, '$2'));
}

test.each(commandNames())('%s has help, examples that it accepts, and its options in the manual', async (name) => {
  const command = await loadCommand(name);
  const { code, stdout } = await run(name, '--help');
  expect(code).toBe(0);
  expect(stdout).toContain(`Usage: dragline ${name}`);
  for (const example of command.examples) {
    expect(stdout).toContain(example);
    expect(words(example)[0]).toBe(name);
    readArguments(name, command, words(example).slice(1));
  }
  expect((await run()).stdout).toMatch(new RegExp(`^  ${name} `, 'm'));
  expect(manual).toContain(`\`${name}`);
  for (const option of Object.keys(command.options)) expect(manual).toContain(`--${option}`);
});

test('every command line in the manual is accepted', async () => {
  const docs = new URL('../../docs/', import.meta.url);
  const pages = ['../README.md', ...readdirSync(docs).filter((name) => name.endsWith('.md'))];
  const text = pages.map((page) => readFileSync(new URL(page, docs), 'utf8')).join('\n');
  const lines = text.replaceAll('\\\n', '').match(/^(?:.* \| )?(?:npx )?dragline [a-z].*/gm)!;
  expect(lines.length).toBeGreaterThan(50);
  for (const [name, ...args] of lines.map(words)) readArguments(name!, await loadCommand(name!), args);
});

test('--version prints the version of the package', async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect((await run('--version')).stdout).toBe(`${version}\n`);
});

test.each([
  [['crwal'], 'Unknown command "crwal". Did you mean crawl?'],
  [['../main'], 'Unknown command "../main".'],
  [['https://example.com/'], 'Did you mean "dragline crawl https://example.com/"?'],
  [['status', '--folow'], 'status has no option --folow. Did you mean --follow?'],
  [['status', '--constructor'], 'status has no option --constructor.'],
  [['status', '--json=no'], '--json takes no value.'],
  [['status', '--stack'], '--stack needs a value: --stack NAME.'],
  [['status', '--stack', '--json'], '--stack needs a value'],
  [['status', '--stack', 'a', '--stack', 'b'], '--stack was given twice.'],
  [['status', 'a', 'b'], 'status did not expect "b".'],
  [['fetch'], 'fetch needs <URL>, as in: dragline fetch https://example.com/'],
  [['crawl'], 'Name a spider, a spider file or a URL'],
  [['crawl', 'books', '--sitemap', 'https://example.com/'], 'not both'],
])('%j is refused in one line', async (args, message) => {
  expect(await run(...args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/^.*\n$/) });
  expect((await run(...args)).stderr).toContain(message);
});

test('options take lists, defaults, choices and values that start with a dash', () => {
  const command = defineCommand({
    summary: '',
    positionals: ['[rest...]'],
    options: {
      output: { type: 'string', short: 'o', multiple: true, value: 'FILE', help: '' },
      format: { type: 'string', value: 'FORMAT', choices: ['csv', 'json'], default: 'csv', help: '' },
      all: { type: 'boolean', help: '' },
    },
    examples: [''],
    run: async () => {},
  });
  expect(readArguments('x', command, ['-o', '-', 'a', '-ob.csv', '--output=-c', '--', '--all'])).toEqual([
    { output: ['-', 'b.csv', '-c'], format: 'csv', all: false },
    ['a', '--all'],
  ]);
  expect(() => readArguments('x', command, ['--format', 'xml'])).toThrow('Use one of: csv, json.');
});

test('a full disk is a sentence, whether Node or LMDB reports it, and a fault of ours keeps its stack', () => {
  for (const code of ['ENOSPC', constants.errno.ENOSPC]) {
    const error = new Error('wrapped', { cause: Object.assign(new Error('write'), { code }) });
    expect(explain(error)).toBe('The disk is full. Free some space and try again.');
  }
  expect(explain(new TypeError('oops'))).toMatch(/TypeError: oops\n\s+at /);
});

test("AWS's refusal is a sentence", () => {
  const error = Object.assign(new Error('no dynamodb:Query'), { name: 'AccessDeniedException', $metadata: {} });
  expect(explain(error)).toBe(
    'A call to AWS failed (AccessDeniedException: no dynamodb:Query). Use credentials that are allowed this.',
  );
});

test('a top-level await that never settles is named as the fault of its file', async () => {
  const stuck = `await new Promise(() => {});\n${spiderSource('')}`;
  const folder = tempFolder({
    'spiders/a.ts': stuck,
    'spiders/b.ts': `import './a.ts';`,
    'spiders/c.ts': spiderSource(''),
  });
  const fault = (name: string) => `spiders/${name}.ts could not be loaded. A top-level await`;
  const [listed, crawled] = [await dragline(folder, ['list']), await dragline(folder, ['crawl', 'spiders/a.ts'])];
  expect(listed).toEqual({
    code: 1,
    stdout: 'books\n',
    stderr: expect.stringMatching(`${fault('a')}.*\n${fault('b')}`),
  });
  expect(crawled).toMatchObject({ code: 2, stderr: expect.stringContaining(fault('a')) });
});
