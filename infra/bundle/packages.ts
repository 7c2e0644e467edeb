import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import { type BuildFailure, type BuildOptions, buildSync } from 'esbuild';
import { UsageError } from '../../lib/base/errors.ts';
import type { Compiled } from '../../lib/project/compile.ts';
import { PROVIDED } from '../../lib/project/provided.ts';

/** For Dragline's own code. */
export const BUNDLE_OPTIONS = {
  bundle: true,
  platform: 'node',
  target: 'node24',
  format: 'cjs',
  write: false,
  logLevel: 'silent',
} satisfies BuildOptions;

/** The folder of a bundle that holds the user's code, with the packages that it imports. */
export const CODE_FOLDER = '_code';

/** What CommonJS code expects of a module, and `import.meta` for the user's file that has this place in the bundle. */
const BANNER = [
  `const require = process.getBuiltinModule('module').createRequire(import.meta.url);`,
  `const __metaOf = (place, filename = require('path').join(import.meta.dirname, '..', place)) =>`,
  `({ filename, dirname: require('path').dirname(filename), url: require('url').pathToFileURL(filename).href });`,
].join(' ');

export interface Packages {
  /** The modules of `CODE_FOLDER`, with their source maps. */
  readonly files: readonly { readonly path: string; readonly contents: Uint8Array }[];
  /** For each package that the user's files import, a module of the bundle that loads only it. */
  readonly probes: readonly (readonly [name: string, path: string])[];
  /** The folders in which the user's packages are installed. */
  readonly nodePaths: readonly string[];
  /** The packages that were left out, as `externals` asked. */
  readonly leftOut: readonly string[];
  /** What the bundled code loads of those with `require`, perhaps not until a callback runs. */
  readonly required: readonly string[];
}

/** `@scope/name` or `name`, without a path inside it. */
function packageOf(specifier: string): string {
  return /^(?:@[^/]+\/)?[^/]+/.exec(specifier)![0];
}

export function cannotBundle(specifier: string, why: string): UsageError {
  const name = packageOf(specifier);
  return new UsageError(
    `The package ${name} cannot be bundled. ${why}\n` +
      `Add '${name}' to the Crawler's "externals", and give the functions a layer that holds it with "layers".`,
  );
}

/**
 * Bundles the modules in the places `entries` with the packages that they import, each into a file of
 * `CODE_FOLDER`. What several of them import is in a module of its own, and so runs once. `stage` is a folder to work in.
 */
export function bundleWithPackages(
  { files, modules }: Compiled,
  entries: readonly string[],
  stage: string,
  externals: readonly string[],
): Packages {
  const importers = files.filter(({ packages }) => packages.length > 0);
  const names = [...new Set(importers.flatMap(({ packages }) => packages))].filter((name) => !name.endsWith('.json'));
  const nodePaths = [...new Set(importers.flatMap(({ file }) => createRequire(file).resolve.paths('package') ?? []))];
  const probes = names.sort().map((name, at) => [name, `_package-${at}.mjs`] as const);
  const sources = probes.map(([name, place]) => [place, `export * as all from ${JSON.stringify(name)};`] as const);
  for (const [place, code] of [...modules, ...sources, ['package.json', '{}'] as const]) {
    mkdirSync(dirname(join(stage, place)), { recursive: true });
    writeFileSync(join(stage, place), code);
  }
  const build = (places: readonly string[]) =>
    buildSync({
      ...BUNDLE_OPTIONS,
      entryPoints: places.map((place) => ({ in: join(stage, place), out: place.replace(/\.mjs$/, '') })),
      absWorkingDir: stage,
      outdir: resolve(CODE_FOLDER),
      outExtension: { '.js': '.mjs' },
      format: 'esm',
      splitting: true,
      sourcemap: 'linked',
      sourcesContent: false,
      // Only what Node itself would choose of a package.
      conditions: [],
      tsconfigRaw: {},
      alias: { dragline: `./${PROVIDED.get('dragline')}` },
      external: [...externals],
      nodePaths,
      metafile: true,
      define: { __dirname: 'import.meta.dirname', __filename: 'import.meta.filename' },
      banner: { js: BANNER },
    });
  try {
    const { outputFiles, metafile } = build([...entries, ...probes.map(([, place]) => place)]);
    const leftOut = Object.values(metafile.outputs).flatMap(({ imports }) =>
      imports.filter(({ external, path }) => external && !isBuiltin(path) && path[0] !== '.'),
    );
    return {
      files: outputFiles.map(({ path, contents }) => ({ path: relative('.', path), contents })),
      probes: probes.map(([name, place]) => [name, `${CODE_FOLDER}/${place}`]),
      nodePaths,
      leftOut: [...new Set(leftOut.map(({ path }) => packageOf(path)))],
      required: [...new Set(leftOut.filter(({ kind }) => kind === 'require-call').map(({ path }) => path))],
    };
  } catch (error) {
    // The fault may lie in a dependency, and the package to name is the one that the user knows.
    for (const [name, place] of probes) {
      try {
        build([place]);
      } catch (failure) {
        throw cannotBundle(name, `${(failure as BuildFailure).errors[0]?.text}.`);
      }
    }
    throw error;
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}
