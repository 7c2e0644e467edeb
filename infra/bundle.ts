import { mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, buildSync } from 'esbuild';
import { UsageError } from '../lib/base/errors.ts';
import { compile, entryOf } from '../lib/project/compile.ts';
import { addBrowser, DRIVER } from './bundle/browser.ts';
import { dataFiles, placeOf } from './bundle/data-files.ts';
import { onDemandFiles, OWN_PLACE } from './bundle/on-demand.ts';
import { BUNDLE_OPTIONS, bundleWithPackages, CODE_FOLDER } from './bundle/packages.ts';
import { tryBundles } from './bundle/trial.ts';
import type { FunctionName } from './props.ts';

/** The folder of `lib/` and `functions/`: `dist/packed/cdk/` in the package, and the repository's root when run from source. */
const CODE_ROOT = fileURLToPath(new URL('..', import.meta.url));

/** The user's code that the functions run. */
export interface Sources {
  /** Each spider's file, by its name. */
  readonly spiders: Readonly<Record<string, string>>;
  /** The folder of spiders, whose data files go with them. */
  readonly folder?: string;
  readonly configFile?: string;
  /** Packages that are left for a layer to bring. */
  readonly externals?: readonly string[];
  /** The variables that the user's code is loaded with. */
  readonly environment?: Readonly<Record<string, string>>;
}

interface BundleFile {
  readonly path: string;
  readonly contents: string | Uint8Array;
}

function entryFile({ spiders, configFile }: Sources): BundleFile {
  const importer = (file: string): string => `() => import('./${CODE_FOLDER}/${entryOf(placeOf(realpathSync(file)))}')`;
  const pairs = Object.entries(spiders).map(([name, file]) => `[${JSON.stringify(name)}, ${importer(file)}],\n`);
  const contents = `const { bundledProject, createHandler } = require('dragline');
exports.project = bundledProject([\n${pairs.join('')}], ${configFile && importer(configFile)});
const handler = exports.project.then(createHandler);
exports.handler = async (event, context) => (await handler)(event, context);
`;
  return { path: 'index.js', contents };
}

// Dragline's own code is the same in every stack of an app.
const runtimes: Partial<Record<FunctionName, Uint8Array>> = {};
let onDemand: ReturnType<typeof onDemandFiles> | undefined;

const OWN_OPTIONS = {
  ...BUNDLE_OPTIONS,
  minify: true,
  external: [DRIVER],
  define: OWN_PLACE,
  // The SDK's ES modules can be pruned of what is not used; its CommonJS build cannot.
  mainFields: ['module', 'main'],
} satisfies BuildOptions;

/**
 * Dragline with each function's handler and the AWS SDK, whose version in the Lambda runtime varies by Region. One build
 * makes them all, and so reads their code once. `stage` is a folder to work in.
 */
function bundleRuntimes(names: readonly FunctionName[], stage: string): void {
  const own = (path: string): string => JSON.stringify(join(CODE_ROOT, path));
  mkdirSync(stage, { recursive: true });
  const entryPoints = names.map((name) => {
    const contents = `export * from ${own('lib/index')}; export { bundledProject } from ${own('lib/project/bundled')};
      export { createHandler } from ${own(`functions/${name}`)};`;
    writeFileSync(join(stage, `${name}.mjs`), contents);
    return join(stage, `${name}.mjs`);
  });
  for (const { path, contents } of buildSync({ ...OWN_OPTIONS, entryPoints, outdir: stage }).outputFiles)
    runtimes[basename(path, '.js') as FunctionName] = contents;
  rmSync(stage, { recursive: true });
}

/** Bundles an entry file whose imports are Dragline's own code. */
export function bundleOwn(contents: string): Uint8Array {
  return buildSync({ ...OWN_OPTIONS, stdin: { contents, resolveDir: CODE_ROOT } }).outputFiles[0]!.contents;
}

/**
 * Writes each function's code into a folder of its name under `folder`, and sees that it loads. It needs neither Docker
 * nor a lock file. Data files keep their paths, and the code has source maps, so that an error names a file and line.
 */
export function bundleFunctions(folder: string, names: readonly FunctionName[], sources: Sources): void {
  const { spiders, configFile, externals = [], environment = {} } = sources;
  rmSync(folder, { recursive: true, force: true });
  const entries = [...Object.values(spiders), ...(configFile ? [configFile] : [])].map((file) => realpathSync(file));
  const stage = resolve(folder, 'stage');
  const metaOf = (file: string): string => `__metaOf(${JSON.stringify(placeOf(file))})`;
  const compiled = compile(entries, { folder: stage, placeOf, metaOf });
  for (const fault of compiled.faults.values()) throw new UsageError(fault);
  const places = [...new Set(entries)].map((file) => entryOf(placeOf(file)));
  const packages = bundleWithPackages(compiled, places, stage, externals);
  const data = dataFiles(compiled.files, sources.folder && realpathSync(sources.folder), resolve(folder));
  const project: BundleFile[] = [
    ...data.map((file) => ({ path: placeOf(file), contents: readFileSync(file) })),
    ...packages.files,
    { path: 'package.json', contents: '{"type":"commonjs"}' },
    entryFile(sources),
  ];
  if (names.some((name) => !runtimes[name])) bundleRuntimes(names, stage);
  onDemand ??= onDemandFiles(CODE_ROOT);
  for (const name of names) {
    if (name === 'render') addBrowser(join(folder, name));
    const own = [{ path: 'node_modules/dragline/index.js', contents: runtimes[name]! }, ...onDemand(name)];
    for (const { path, contents } of [...project, ...own]) {
      mkdirSync(dirname(join(folder, name, path)), { recursive: true });
      writeFileSync(join(folder, name, path), contents);
    }
  }
  tryBundles(folder, names, packages, environment);
}
