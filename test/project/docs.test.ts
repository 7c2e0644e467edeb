import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';

const pages = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  ...readdirSync('docs').map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'));

test('every TypeScript example in the manual compiles against the built package', () => {
  // An example that starts with a comment naming its file can be imported by the others on its page.
  const examples = pages.flatMap((page) =>
    Array.from(readFileSync(page, 'utf8').matchAll(/^```ts\n(.*?)^```/gms), ([, code], index) => {
      const name = /^\/\/ ([\w./-]+\.ts)\n/.exec(code!)?.[1] ?? `example-${index + 1}.ts`;
      return [`${page}/${name}`, code!];
    }),
  );
  expect(examples.length).toBeGreaterThan(10);
  const compilerOptions = {
    strict: true,
    target: 'es2023',
    module: 'nodenext',
    types: ['node'],
    noEmit: true,
    skipLibCheck: true,
    allowImportingTsExtensions: true,
    paths: {
      dragline: [resolve('dist/lib/index.d.ts')],
      'dragline/cdk': [resolve('dist/infra/index.d.ts')],
      'dragline/run': [resolve('dist/lib/run/index.d.ts')],
      'dragline/testing': [resolve('dist/lib/testing/index.d.ts')],
    },
  };
  const folder = tempFolder({
    ...Object.fromEntries(examples),
    'package.json': '{"type":"module"}',
    'tsconfig.json': JSON.stringify({ compilerOptions }),
  });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'), 'junction');
  const { stdout, status } = spawnSync(resolve('node_modules/.bin/tsc'), { cwd: folder, encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});

const read = (page: string) => readFileSync(page, 'utf8');

/** As GitHub makes them of a page's headings. */
const anchorsOf = (page: string) =>
  Array.from(read(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every relative link in the manual leads to a file, and to its heading', () => {
  const broken = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g))
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('the README leads to every page', () => {
  expect(pages.filter((page) => !`README.md ${read('README.md')}`.includes(page))).toEqual([]);
});

test('the manual names every function and class that is exported, and every prop of the construct', () => {
  const surface = read('docs/public-surface.txt');
  const exported = surface.slice(0, surface.indexOf('# Commands')).match(/^\w+$/gm)!;
  const values = exported.filter((name) => new RegExp(`\\b(?:function|class|const) ${name}\\b`).test(surface));
  expect(values).toEqual(expect.arrayContaining(['defineSpider', 'CloseSpider', 'scrape']));
  const props = read('infra/props.ts').match(/(?<=^ {2}readonly )\w+/gm)!;
  const named = new Set(pages.flatMap((page) => read(page).match(/\w+/g)));
  expect([...values, ...props].filter((name) => !named.has(name))).toEqual([]);
});
