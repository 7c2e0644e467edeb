import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { BuildFailure } from 'esbuild';
import { describeError, toError, UsageError } from '../base/errors.ts';
import * as dragline from '../index.ts';

const ownRequire = createRequire(import.meta.url);

function compile(file: string, outfile: string): string {
  try {
    const { outputFiles } = (ownRequire('esbuild') as typeof import('esbuild')).buildSync({
      entryPoints: [file],
      outfile,
      write: false,
      bundle: true,
      packages: 'external',
      external: ['dragline'],
      platform: 'node',
      format: 'cjs',
      sourcemap: 'inline',
      sourcesContent: false,
      logLevel: 'silent',
      define: {
        'import.meta.url': JSON.stringify(pathToFileURL(file).href),
        'import.meta.dirname': JSON.stringify(dirname(file)),
      },
      banner: { js: 'module.exports = (require, module) => {' },
      footer: { js: '};' },
    });
    return outputFiles[0]!.text;
  } catch (error) {
    const [first] = (error as Partial<BuildFailure>).errors ?? [];
    if (!first) throw error;
    const place = first.location ? `${first.location.file}:${first.location.line}:${first.location.column + 1}` : file;
    // esbuild's own sentence speaks of an output format that the user never chose.
    const text = first.text.startsWith('Top-level await')
      ? 'This file cannot await at its top level. Await in startRequests, a callback or a pipeline.'
      : first.text;
    throw new UsageError(`${place}: ${text}`, { cause: error });
  }
}

function whyNotLoaded(error: NodeJS.ErrnoException): string {
  if (error instanceof UsageError) return error.message;
  if (error.code !== 'MODULE_NOT_FOUND') return describeError(error);
  return `${error.message.split('\n')[0]}. Check the name, or add the package with "npm install".`;
}

/**
 * Runs a user's TypeScript or JavaScript file and gives its exports. It is synchronous, as CDK constructs are.
 * The file gets this very copy of Dragline and of zod, so it needs neither installed beside it.
 */
export function loadModule(path: string): Record<string, unknown> {
  // The package's entry point gives this to any other package that imports "dragline".
  Object.assign(globalThis, { [Symbol.for('dragline')]: dragline });
  const file = resolve(path);
  const userRequire = createRequire(file);
  const require = (name: string): unknown =>
    name === 'dragline'
      ? dragline
      : name === 'zod'
        ? { ...dragline.z, z: dragline.z, default: dragline.z, __esModule: true }
        : userRequire(name);
  // Node applies a source map only to a module that it loaded from a file.
  process.setSourceMapsEnabled(true);
  const folder = mkdtempSync(join(tmpdir(), 'dragline-'));
  try {
    const outfile = join(folder, 'module.cjs');
    writeFileSync(outfile, compile(file, outfile));
    const module = { exports: {} };
    (ownRequire(outfile) as (require: unknown, module: unknown) => void)(require, module);
    return module.exports;
  } catch (error) {
    if (error instanceof UsageError && error.cause) throw error;
    throw new UsageError(`${path} could not be loaded. ${whyNotLoaded(toError(error))}`, { cause: error });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
