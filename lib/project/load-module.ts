import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describeError, toError, UsageError } from '../base/errors.ts';
import { compile, type Compiled, entryOf, plain } from './compile.ts';
import { defaultOf, type Entry } from './entry.ts';
import { provide } from './provided.ts';

/** If `kept` is set, each list of files is compiled once, and another thread can be given the very code that this one runs. */
export const compilations: { kept?: Map<string, Compiled> } = {};

const scratch = (): string => join(realpathSync(tmpdir()), 'dragline-');

/** A file's whole path is kept. It never leads through a link to installed packages, where nothing may be written. */
const placeOf = (file: string): string =>
  file.split(sep).filter(Boolean).join('/').replaceAll(':', '').replaceAll('node_modules', 'node_modules_');

const metaOf = (file: string): string =>
  JSON.stringify({ url: pathToFileURL(file).href, filename: file, dirname: dirname(file) });

/** Compiles a user's TypeScript or JavaScript files together. */
export function compileModules(paths: readonly string[]): Compiled {
  const files = paths.map((path) => realpathSync(path));
  const compiled = compilations.kept?.get(files.join('\n')) ?? compile(files, { folder: scratch(), placeOf, metaOf });
  compilations.kept?.set(files.join('\n'), compiled);
  return compiled;
}

const NEVER_SETTLES =
  'A top-level await in it, or in a file that it imports, waits for a promise that nothing will settle.';

const folders = new Set<string>();

function remove(some: Iterable<string>): void {
  for (const folder of some) if (folders.delete(folder)) rmSync(folder, { recursive: true, force: true });
}

let isRemovedOnExit = false;

/** Compiled files in a temporary folder, which Node takes for new modules. Only installed packages are shared with others. */
export class Copy {
  readonly #compiled: Compiled;
  readonly #folder = mkdtempSync(scratch());
  readonly #require = createRequire(join(this.#folder, '_'));

  constructor(compiled: Compiled) {
    this.#compiled = compiled;
    provide();
    process.setSourceMapsEnabled(true);
    folders.add(this.#folder);
    if (!isRemovedOnExit) process.once('exit', () => remove(folders));
    isRemovedOnExit = true;
    // A bundler or a test runner would put its own loader in the place of an import() in this file.
    for (const [place, code] of [
      ...compiled.modules,
      ['_import.cjs', 'module.exports = (url) => import(url);'] as const,
    ]) {
      mkdirSync(dirname(join(this.#folder, place)), { recursive: true });
      writeFileSync(join(this.#folder, place), code);
    }
    // Node then finds each package as it would from the user's own file.
    const above = new Set(compiled.files.map(({ file }) => dirname(file)));
    for (const folder of above) {
      above.add(dirname(folder));
      const packages = join(folder, 'node_modules');
      if (existsSync(packages))
        symlinkSync(packages, join(this.#folder, plain(placeOf(folder)), 'node_modules'), 'junction');
    }
  }

  #entryOf(path: string): string {
    const file = realpathSync(path);
    if (this.#compiled.faults.has(file)) throw new UsageError(this.#compiled.faults.get(file));
    return join(this.#folder, entryOf(placeOf(file)));
  }

  #fail(path: string, cause: unknown): never {
    const error: NodeJS.ErrnoException = toError(cause);
    const missing = error.code?.endsWith?.('MODULE_NOT_FOUND') && /^Cannot find \w+ '.*?'/.exec(error.message);
    const why = missing
      ? `${missing[0]}. Check the name, or add the package with "npm install".`
      : error instanceof UsageError
        ? error.message
        : describeError(error);
    throw new UsageError(`${path} could not be loaded. ${why.replaceAll(this.#folder, '')}`, { cause });
  }

  /** Runs one of the files that were asked for, and gives its default export. Throws a `UsageError` if it has a fault. */
  async import(path: string): Promise<unknown> {
    const load = this.#require('./_import.cjs') as (url: string) => Promise<Entry>;
    const { href } = pathToFileURL(this.#entryOf(path));
    return new Promise<Entry>((resolve, reject) => {
      // Node would exit without a word. The further turn of its loop lets it tell of the next such file too.
      const onIdle = (): unknown => setImmediate(reject, new UsageError(NEVER_SETTLES));
      process.once('beforeExit', onIdle);
      load(href)
        .then(resolve, reject)
        .finally(() => process.off('beforeExit', onIdle));
    }).then(defaultOf, (error) => this.#fail(path, error));
  }

  /** The same at once, for a file that does not await at its top level. */
  require(path: string): unknown {
    const entry = this.#entryOf(path);
    try {
      return defaultOf(this.#require(entry) as Entry);
    } catch (error) {
      return this.#fail(path, error);
    }
  }

  /** Removes the folder, unless the code may yet load more from it. */
  release(): void {
    if (!this.#compiled.files.some(({ code }) => /\b(?:import|require)\(/.test(code))) remove([this.#folder]);
  }
}
