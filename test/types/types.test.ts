import { spawnSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

function compile(project: string) {
  const tsc = path('../../node_modules/typescript/bin/tsc');
  const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, '-p', project], { encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

test('each mistake fails to compile, and the code around it compiles', () => {
  expect(compile(path('tsconfig.json'))).toEqual({ status: 0, output: '' });
});

test('the compiler names the mistake in a child or a helper', () => {
  const lines = readFileSync(path('extending.ts'), 'utf8').split('\n');
  const folder = tempFolder({
    'extending.ts': lines.join('\n').replaceAll('@ts-expect-error', ''),
    'package.json': '{"type":"module"}',
    'tsconfig.json': JSON.stringify({
      extends: path('tsconfig.json'),
      compilerOptions: { rootDir: '/' },
      include: ['extending.ts', path('../../lib/**/*.d.ts')],
    }),
  });
  symlinkSync(path('../../node_modules'), join(folder, 'node_modules'), 'junction');
  const errors = compile(folder).output.split(/^(?=\S)/m);
  const wanted = lines.flatMap((line, at) => {
    const [, text] = /^ *\/\/ @ts-expect-error (.*)/.exec(line) ?? [];
    return text ? [{ text, place: `extending.ts(${at + 2},` }] : [];
  });
  expect(wanted.length).toBeGreaterThan(15);
  for (const { text, place } of wanted) expect(errors.find((error) => error.includes(place))).toContain(text);
});
