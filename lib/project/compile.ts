import { createRequire, isBuiltin } from 'node:module';
import { dirname, extname, relative, resolve } from 'node:path';
import type { BuildFailure, BuildOptions, Loader, Message, Metafile } from 'esbuild';
import { UsageError } from '../base/errors.ts';
import { COMPILED, isProvided, WRAPPER } from './link.ts';

/** One of the user's own files, compiled for `link`. */
export interface CompiledFile {
  readonly file: string;
  readonly code: string;
  /** The installed packages that it imports. */
  readonly packages: readonly string[];
}

export interface Compiled {
  /** The files asked for, and all of the user's that they import. */
  readonly files: readonly CompiledFile[];
  /** Those asked for that have a fault, or import a file that has. */
  readonly faults: ReadonlyMap<string, UsageError>;
}

type Inputs = Metafile['inputs'];

/** esbuild may name an input that is imported with attributes by its path and these. */
const ATTRIBUTES = / with \{ type: '\w+' \}$/;

const fileOf = (input: string): string => resolve(input.replace(ATTRIBUTES, ''));

function build<const Options extends BuildOptions>(options: Options) {
  const esbuild = createRequire(import.meta.url)('esbuild') as typeof import('esbuild');
  const common = { platform: 'node', format: 'cjs', logLevel: 'silent', absWorkingDir: resolve('.') } as const;
  return esbuild.buildSync({ ...(options as BuildOptions), ...common, write: false, metafile: true });
}

function faultOf({ location, text }: Message, file: string, cause: unknown): UsageError {
  const place = location ? `${location.file}:${location.line}:${location.column + 1}` : file;
  // esbuild's own sentence speaks of an output format that the user never chose.
  const sentence = /top-level await/i.test(text)
    ? 'This file cannot await at its top level. Await in startRequests, a callback or a pipeline.'
    : text;
  return new UsageError(`${place}: ${sentence}`, { cause });
}

/** Follows imports from these files. One fault fails a whole build, so the files are then split until it stands alone. */
function trace(files: readonly string[], faults: Map<string, UsageError>): Inputs {
  if (files.length === 0) return {};
  try {
    const contents = files.map((file) => `require(${JSON.stringify(file)});`).join('\n');
    const stdin = { contents, resolveDir: resolve('.') };
    const { metafile } = build({ stdin, bundle: true, packages: 'external', external: ['dragline'] });
    const { '<stdin>': _, ...inputs } = metafile.inputs;
    return inputs;
  } catch (error) {
    const errors = (error as Partial<BuildFailure>).errors?.filter(({ location }) => location?.file !== '<stdin>');
    if (!errors?.[0]) throw error;
    const rest = files.filter((file) => {
      const own = errors.find(({ location }) => location && resolve(location.file) === file);
      if (own || files.length === 1) faults.set(file, faultOf(own ?? errors[0]!, file, error));
      return !faults.has(file);
    });
    if (rest.length < files.length) return trace(rest, faults);
    const half = files.length >> 1;
    return { ...trace(files.slice(0, half), faults), ...trace(files.slice(half), faults) };
  }
}

/** Spells each import of the user's own as the exact relative path, so that `link` has nothing to search for. */
function withExactImports(code: string, from: string, targets: ReadonlyMap<string, string>): string {
  // The flag asks for Node's reading of CommonJS, under which a default import would be all of a file's exports.
  return code.replace(/(__toESM\()?\brequire\("([^"]+)"\)(, 1\))?/g, (whole, open = '', name: string, flag = '') => {
    const target = targets.get(name);
    if (target === undefined) return whole;
    const path = `./${relative(dirname(from), target).replaceAll('\\', '/')}`;
    return `${open}require(${JSON.stringify(path)})${open && flag ? ')' : flag}`;
  });
}

/**
 * Compiles each file by itself, so that a file which many spiders import is run once, and knows its own path.
 * Nothing is written. The source maps are right once a file's code is at `placeOf(file) + COMPILED` under `folder`.
 */
export function compile(entries: readonly string[], folder: string, placeOf: (file: string) => string): Compiled {
  const faults = new Map<string, UsageError>();
  const inputs = Object.entries(trace(entries, faults));
  const imports = new Map(inputs.map(([input, { imports }]) => [fileOf(input), imports]));
  if (imports.size === 0) return { files: [], faults };
  const loaders = [...imports.values()].flat().flatMap(({ path, with: { type } = {} }) => {
    return type ? [[extname(fileOf(path)), (type === 'bytes' ? 'binary' : type) as Loader] as const] : [];
  });
  const { outputFiles } = build({
    entryPoints: Array.from(imports.keys(), (file) => ({ in: file, out: placeOf(file) })),
    outdir: folder,
    outExtension: { '.js': COMPILED },
    loader: Object.fromEntries(loaders),
    target: 'node20',
    supported: { 'dynamic-import': false },
    sourcemap: 'inline',
    sourcesContent: false,
    ...WRAPPER,
  });
  const outputs = new Map(outputFiles.map((output) => [output.path, output]));
  const files = Array.from(imports, ([file, imported]): CompiledFile => {
    const own = imported.filter(({ external }) => !external);
    const targets = new Map(own.map(({ original, path }) => [original ?? path, fileOf(path)]));
    const code = withExactImports(outputs.get(resolve(folder, placeOf(file) + COMPILED))!.text, file, targets);
    const packages = imported
      .filter(({ external, path }) => external && !isBuiltin(path) && !isProvided(path))
      .map(({ path }) => path)
      // An import of types alone is listed too, and is gone from the code.
      .filter((name) => code.includes(`require(${JSON.stringify(name)})`));
    return { file, code, packages };
  });
  return { files, faults };
}
