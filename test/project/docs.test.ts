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

test('every relative link in the manual leads to a file', () => {
  const broken = pages.flatMap((page) =>
    Array.from(readFileSync(page, 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g), ([, path]) =>
      join(dirname(page), path!),
    )
      .filter((path) => !existsSync(path))
      .map((path) => `${page}: ${path}`),
  );
  expect(broken).toEqual([]);
});
