import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeError, toError, UsageError } from '../base/errors.ts';
import { sha1 } from '../base/hash.ts';
import * as dragline from '../index.ts';
import { compile, type Compiled, type CompiledFile } from './compile.ts';
import { type Code, COMPILED, type Exports, link, type Runnable } from './link.ts';

/** Runs one of the files that were compiled, and gives its exports. Throws a `UsageError` if it has a fault. */
export type Load = (path: string) => Exports;

/** If `kept` is set, each list of files is compiled once, and another thread can be given the very code that this one runs. */
export const compilations: { kept?: Map<string, readonly CompiledFile[]> } = {};

function compileOnce(paths: readonly string[], folder: string): Compiled {
  const key = paths.join('\n');
  const files = compilations.kept?.get(key);
  const compiled = files ? { files, faults: new Map() } : compile(paths, folder, sha1);
  if (compiled.faults.size === 0) compilations.kept?.set(key, compiled.files);
  return compiled;
}

function whyNotLoaded(error: NodeJS.ErrnoException): string {
  if (error instanceof UsageError) return error.message;
  if (error.code !== 'MODULE_NOT_FOUND') return describeError(error);
  return `${error.message.split('\n')[0]}. Check the name, or add the package with "npm install".`;
}

/**
 * Compiles a user's TypeScript or JavaScript files together. It is synchronous, as CDK constructs are.
 * Each call of the function returned starts afresh, as a new process would: only installed packages are shared.
 */
export function compileModules(paths: readonly string[]): () => Load {
  // The package's entry point gives this to any other package that imports "dragline".
  Object.assign(globalThis, { [Symbol.for('dragline')]: dragline });
  // Node applies a source map only to a module that it loaded from a file.
  process.setSourceMapsEnabled(true);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'dragline-')));
  try {
    const real = new Map(paths.map((path) => [path, realpathSync(path)]));
    const { files, faults } = compileOnce([...real.values()], folder);
    const require = createRequire(import.meta.url);
    const runnables = new Map<string, Runnable>();
    for (const { file, code } of files) {
      const place = join(folder, sha1(file) + COMPILED);
      writeFileSync(place, code);
      runnables.set(file, require(place) as Runnable);
    }
    const code: Code = {
      own: (file) => runnables.get(file) ?? ((_, module) => (module.exports = require(file) as Exports)),
      installed: (name, importer) => createRequire(importer)(name),
    };
    return () => {
      const load = link(code);
      return (path) => {
        const file = real.get(path)!;
        if (faults.has(file)) throw faults.get(file)!;
        try {
          return load(file);
        } catch (error) {
          throw new UsageError(`${path} could not be loaded. ${whyNotLoaded(toError(error))}`, { cause: error });
        }
      };
    };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
