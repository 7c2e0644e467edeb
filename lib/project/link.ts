import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { sha1 } from '../base/hash.ts';
import { isPlainObject } from '../base/json.ts';
import * as dragline from '../index.ts';
import { SOURCES, type Sources } from '../spider/code.ts';

export type Exports = Record<string, unknown>;

/** What a compiled file exports: a function that runs the user's code, as often as it is called. */
export type Runnable = (
  require: (name: string) => unknown,
  module: { exports: Exports },
  exports: Exports,
  filename: string,
  dirname: string,
  importMeta: object,
) => void;

/** What the name of a compiled file ends in. */
export const COMPILED = '.cjs';

/** Makes esbuild write a `Runnable`. The inner function lets the user's code declare these names for itself. */
export const WRAPPER = {
  banner: { js: 'module.exports = (require, module, exports, __filename, __dirname, __importMeta) => (() => {' },
  footer: { js: '})();' },
  define: { 'import.meta': '__importMeta' },
};

const zod = { ...z, z, default: z, __esModule: true };
/** The user's own files get this very copy of Dragline and of zod, whichever is installed, locally and deployed. */
const PROVIDED = new Map<string, unknown>(Object.entries({ dragline, zod, 'zod/v4': zod }));

export function isProvided(name: string): boolean {
  return PROVIDED.has(name);
}

/** A default export with one of these is a spider or the project's config. */
const CODE_KEYS = ['callbacks', 'spiderMiddleware', 'pipelines'];

/** Where `link` finds code. */
export interface Code {
  own(file: string): Runnable;
  installed(name: string, importer: string): unknown;
}

/** Gives a function that runs one of the user's files with all that it imports, each file once, and gives its exports. */
export function link(code: Code): (file: string) => Exports {
  const modules = new Map<string, { exports: Exports }>();
  /** Of each file's compiled code, with that of the user's files which it imports. */
  const digests = new Map<string, string>();
  return function load(file): Exports {
    let module = modules.get(file);
    if (module) return module.exports;
    modules.set(file, (module = { exports: {} }));
    const folder = dirname(file);
    const imported: string[] = [];
    const own = (path: string): Exports => (imported.push(path), load(path));
    const require = (name: string): unknown =>
      PROVIDED.get(name) ?? (name.startsWith('.') ? own(resolve(folder, name)) : code.installed(name, file));
    const importMeta = { url: pathToFileURL(file).href, filename: file, dirname: folder };
    try {
      code.own(file)(require, module, module.exports, file, folder, importMeta);
    } catch (error) {
      // The next file that imports it must fail too, and not get half of it.
      modules.delete(file);
      throw error;
    }
    digests.set(file, sha1(...imported.map((path) => digests.get(path) ?? ''), String(code.own(file))));
    const exported = module.exports?.default;
    if (isPlainObject(exported) && CODE_KEYS.some((key) => key in exported)) {
      // A step that has a file of its own is not touched by an edit to this one.
      const homeOf = (step: unknown): string =>
        imported.find((path) => Object.values(modules.get(path)?.exports ?? {}).includes(step)) ?? file;
      const digestOf = (steps: unknown): string =>
        Array.isArray(steps) ? steps.map((step) => digests.get(homeOf(step))).join() : '';
      const extraction = 'callbacks' in exported ? digests.get(file)! : digestOf(exported.spiderMiddleware);
      Reflect.set(exported, SOURCES, { extraction, pipelines: digestOf(exported.pipelines) } satisfies Sources);
    }
    return module.exports;
  };
}
