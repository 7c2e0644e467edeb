import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

/** The table in the manual is the rule: a folder imports only from the rows below it. */
const LAYERS = Array.from(
  readFileSync('docs/architecture.md', 'utf8').matchAll(/^\| (`(?:lib|functions)\/.*?) \|/gm),
  ([, cell]) => Array.from(cell!.matchAll(/`(.*?)`/g), ([, folder]) => folder!),
);
const layerOf = (file: string) => LAYERS.flat().find((folder) => file.startsWith(folder));
const rowOf = (file: string) => LAYERS.findIndex((row) => row.includes(layerOf(file)!));

const sources = ['lib', 'functions', 'infra'].flatMap((folder) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts') && !name.endsWith('.d.ts'))
    .map((name) => `${folder}/${name}`),
);

type Import = [file: string, target: string];

const imports = sources.flatMap((file) =>
  Array.from(readFileSync(file, 'utf8').matchAll(/(?:from |import\(?\s*)'(\.[^']+\.ts)'/g), ([, path]): Import => [
    file,
    posix.join(posix.dirname(file), path!),
  ]),
);

const upward = (all: Import[]) =>
  all.filter(([file, target]) => layerOf(file) !== layerOf(target) && rowOf(target) <= rowOf(file));

/** The imports between folders, at any depth, that lie on a circle. */
function circular(all: Import[]): Import[] {
  const next = new Map<string, Set<string>>();
  for (const [from, to] of all.map((pair) => pair.map((path) => posix.dirname(path))))
    next.set(from!, (next.get(from!) ?? new Set()).add(to!));
  const reach = new Map(Array.from(next, ([folder, first]) => [folder, new Set(first)]));
  for (const reached of reach.values())
    for (const folder of reached) for (const further of next.get(folder) ?? []) reached.add(further);
  return all.filter((pair) => {
    const [from, to] = pair.map((path) => posix.dirname(path));
    return from !== to && reach.get(to!)?.has(from!);
  });
}

test('every file is in a row of the table of layers', () => {
  expect(sources.filter((file) => !layerOf(file))).toEqual([]);
});

test('imports point down the table, those of types too', () => {
  expect(upward(imports)).toEqual([]);
  const added: Import = ['lib/model/jobs.ts', 'lib/state/rows.ts'];
  expect(upward([...imports, added])).toEqual([added]);
});

test('no folders import each other in a circle', () => {
  expect(circular(imports)).toEqual([]);
  const added: Import = ['lib/stages/shared/deliver.ts', 'lib/stages/fetch/index.ts'];
  expect(circular([...imports, added])).toContain(added);
});

test('a folder holds at most 15 files, the list of commands aside', () => {
  const folders = sources.map((path) => posix.dirname(path)).filter((folder) => folder !== 'lib/cli/commands');
  const crowded = [...new Set(folders)].filter((folder) => folders.filter((other) => other === folder).length > 15);
  expect(crowded).toEqual([]);
});

test('a local crawl loads no AWS SDK and no CDK, and its main thread no package at all', async () => {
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
  const loadedBy = (...entries) => {
    const loaded = new Set<string>(entries);
    for (const file of loaded) {
      for (const { path, kind } of metafile.inputs[file]?.imports ?? [])
        if (kind === 'import-statement') loaded.add(path);
    }
    return [...loaded];
  };
  expect(
    loadedBy('lib/cli/bin.ts', 'lib/cli/commands/crawl.ts').filter((name) => !/^(?:lib\/|node:)/.test(name)),
  ).toEqual([]);
  const loaded = loadedBy('lib/cli/crawl/crawl-thread.ts');
  expect(loaded).toContain('lmdb');
  expect(loaded.filter((name) => /^@aws-sdk|^aws-cdk|^constructs|^@duckdb/.test(name))).toEqual([]);
});
