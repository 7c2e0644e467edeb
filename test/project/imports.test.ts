import { build } from 'esbuild';
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** From the outside in. A file may import from its own layer's folder and from any layer further in. */
const LAYERS = [['functions/', 'infra/', 'lib/cli/'], ['lib/testing/'], ['lib/aws/', 'lib/local/'], ['lib/stages/']];
// The host gate is a part of the fetch stage.
const folderOf = (file: string) =>
  LAYERS.flat().find((folder) => file.replace('lib/gate/', 'lib/stages/').startsWith(folder));
const depthOf = (file: string) => LAYERS.findIndex((layer) => layer.includes(folderOf(file)!)) + 1 || LAYERS.length + 1;

const sources = ['lib', 'functions', 'infra'].flatMap((folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts') && !name.endsWith('.d.ts'))
    .map((name) => `${folder}/${name}`),
);

test('imports point inward, those of types too', () => {
  const outward = sources.flatMap((file) =>
    Array.from(readFileSync(file, 'utf8').matchAll(/(?:from |import\()'(\.[^']+\.ts)'/g), ([, path]) =>
      posix.join(posix.dirname(file), path!),
    )
      .filter((target) => folderOf(target) !== folderOf(file) && depthOf(target) <= depthOf(file))
      .map((target) => `${file} imports ${target}`),
  );
  expect(outward).toEqual([]);
});

test('a local crawl loads no AWS SDK and no CDK', async () => {
  const { metafile } = await build({
    entryPoints: sources,
    bundle: true,
    splitting: true,
    packages: 'external',
    format: 'esm',
    platform: 'node',
    metafile: true,
    write: false,
    outdir: 'out',
  });
  const loaded = new Set(['lib/cli/bin.ts', 'lib/cli/commands/crawl.ts', 'lib/cli/crawl-thread.ts']);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
      if (kind === 'import-statement') loaded.add(path);
  }
  expect(loaded).toContain('lmdb');
  expect([...loaded].filter((name) => /^@aws-sdk|^aws-cdk|^constructs|^@duckdb/.test(name))).toEqual([]);
});
