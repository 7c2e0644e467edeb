import { createRequire, isBuiltin } from 'node:module';
import { resolve } from 'node:path';
import { type BuildFailure, type BuildOptions, buildSync } from 'esbuild';
import { UsageError } from '../../lib/base/errors.ts';
import type { CompiledFile } from '../../lib/project/compile.ts';

// CommonJS, as an ES module bundle cannot load the dependencies that call require().
export const BUNDLE_OPTIONS = {
  bundle: true,
  platform: 'node',
  target: 'node24',
  format: 'cjs',
  write: false,
  logLevel: 'silent',
} satisfies BuildOptions;

export interface Packages {
  readonly code: string;
  /** The folders in which the user's packages are installed. */
  readonly nodePaths: readonly string[];
  /** The packages that were left out, as `externals` asked. */
  readonly leftOut: readonly string[];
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

/** The installed packages that the user's files import, in one file. Each is run when it is first asked for. */
export function bundlePackages(sources: readonly CompiledFile[], externals: readonly string[]): Packages {
  const importers = sources.filter(({ packages }) => packages.length > 0);
  const names = [...new Set(importers.flatMap(({ packages }) => packages))].sort();
  const nodePaths = [...new Set(importers.flatMap(({ file }) => createRequire(file).resolve.paths('package') ?? []))];
  const build = (wanted: readonly string[]) => {
    const entries = wanted.map((name) => JSON.stringify(name)).map((name) => `${name}: () => require(${name})`);
    return buildSync({
      ...BUNDLE_OPTIONS,
      stdin: { contents: `module.exports = { ${entries.join()} };`, resolveDir: resolve('.') },
      external: ['dragline', ...externals],
      nodePaths,
      metafile: true,
      define: { 'import.meta.url': 'importMetaUrl', 'import.meta.dirname': '__dirname' },
      banner: { js: `const importMetaUrl = require('node:url').pathToFileURL(__filename).href;` },
    });
  };
  try {
    const { outputFiles, metafile } = build(names);
    const leftOut = Object.values(metafile.outputs)
      .flatMap(({ imports }) => imports.map(({ path }) => path))
      .filter((path) => !isBuiltin(path) && !/^\.|^dragline$/.test(path))
      .map(packageOf);
    return { code: outputFiles[0]!.text, nodePaths, leftOut: [...new Set(leftOut)] };
  } catch (error) {
    // The fault may lie in a dependency, and the package to name is the one that the user knows.
    for (const name of names) {
      try {
        build([name]);
      } catch (failure) {
        throw cannotBundle(name, `${(failure as BuildFailure).errors[0]?.text}.`);
      }
    }
    throw error;
  }
}
