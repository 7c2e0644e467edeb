import { existsSync, readFileSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { extname, join, posix, resolve } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import type { BuildFailure, BuildOptions, Loader, Metafile } from 'esbuild';
import { sha1 } from '../base/hash.ts';
import { PROVIDED, providedFiles } from './provided.ts';

/** One of the user's own files, as JavaScript. */
export interface CompiledFile {
  readonly file: string;
  readonly place: string;
  readonly code: string;
  /** The installed packages that it imports. */
  readonly packages: readonly string[];
}

export interface Compiled {
  /** The files asked for, and all of the user's that they import. */
  readonly files: readonly CompiledFile[];
  /** What Node is to load, by place: those files, the provided modules, and an `Entry` for each file asked for. */
  readonly modules: ReadonlyMap<string, string>;
  /** Why a file asked for has no entry: it has a fault, or imports a file that has. */
  readonly faults: ReadonlyMap<string, string>;
}

/** Where compiled files are to run. */
export interface Layout {
  /** The source maps are right once the modules are in this folder, or in one beside it. */
  readonly folder: string;
  readonly placeOf: (file: string) => string;
  /** The code of a file's `import.meta`. */
  readonly metaOf: (file: string) => string;
}

/** The place of the `Entry` for the file that has this place. */
export const entryOf = (place: string): string => `_${sha1(place).slice(0, 16)}.mjs`;

/** Node reads an import as a URL and esbuild as a path, so a module's place has nothing that they would read apart. */
export const plain = (place: string): string => place.replace(/[%#?]/g, (sign) => `_${sign.charCodeAt(0)}`);

type Inputs = Metafile['inputs'];

/** Keeps a line free for `import.meta`, so that the source map stays right. */
const HEADER = '/* import.meta */';
const IMPORT =
  /(\bfrom |^import |\b(?:import|require)\(\s*)"([^"\n]+)"(,? (?:\{ )?with:? \{ type: "\w+" \}(?: \})?)?/gm;

/** An `import()` of a relative path with a part that is computed, up to its ending. esbuild finds all that it can name. */
const COMPUTED = /(?<=\bimport\()(?:"\.\.?\/[^"\n]*" \+ [^\n]*?|`\.\.?\/[^`\n]*\$\{[^\n]*?)\.m?[jt]s(?=["`]\))/g;

/** esbuild may name an input that is imported with attributes by its path and these. */
const fileOf = (input: string): string => resolve(input.replace(/ with \{ type: '\w+' \}$/, ''));

/** That of the installed package which a file imports by this name. */
function versionOf(name: string, file: string): string {
  const manifest = join(name.split('/', name.startsWith('@') ? 2 : 1).join('/'), 'package.json');
  const found = createRequire(file)
    .resolve.paths(name)
    ?.map((folder) => join(folder, manifest))
    .find(existsSync);
  return found ? String((JSON.parse(readFileSync(found, 'utf8')) as { version?: string }).version) : '';
}

function build<const Options extends BuildOptions>(options: Options) {
  // A crawl's thread compiles once, and for that a thread of esbuild's own costs more than the compiling.
  if (!isMainThread) Object.assign(process.env, { ESBUILD_WORKER_THREADS: '0', ESBUILD_MAX_BUFFER: String(2 ** 30) });
  const esbuild = createRequire(import.meta.url)('esbuild') as typeof import('esbuild');
  const common = { platform: 'node', logLevel: 'silent', absWorkingDir: resolve('.') } as const;
  return esbuild.buildSync({ ...(options as BuildOptions), ...common, write: false, metafile: true });
}

/** Follows imports from these files. One fault fails a whole build, so the files are then split until it stands alone. */
function trace(files: readonly string[], faults: Map<string, string>): Inputs {
  if (files.length === 0) return {};
  try {
    const contents = files.map((file) => `import ${JSON.stringify(file)};`).join('\n');
    const stdin = { contents, resolveDir: resolve('.') };
    const { metafile } = build({ stdin, bundle: true, format: 'esm', packages: 'external', external: ['dragline'] });
    const { '<stdin>': _, ...inputs } = metafile.inputs;
    return inputs;
  } catch (error) {
    const errors = (error as Partial<BuildFailure>).errors?.filter(({ location }) => location?.file !== '<stdin>');
    if (!errors?.[0]) throw error;
    const half = files.length >> 1;
    if (half > 0) return { ...trace(files.slice(0, half), faults), ...trace(files.slice(half), faults) };
    const { location: at, text } =
      errors.find(({ location }) => resolve(location?.file ?? '') === files[0]) ?? errors[0];
    faults.set(files[0]!, `${at ? `${at.file}:${at.line}:${at.column + 1}` : files[0]}: ${text}`);
    return {};
  }
}

/** Compiles each file by itself, so that Node runs once a file that many spiders import. Nothing is written. */
export function compile(entries: readonly string[], { folder, placeOf, metaOf }: Layout): Compiled {
  const faults = new Map<string, string>();
  const inputs = new Map(Object.entries(trace(entries, faults)).map(([path, input]) => [fileOf(path), input]));
  const own = [...inputs.values()].flatMap(({ imports }) => imports.filter(({ external }) => !external));
  const required = new Set(own.filter(({ kind }) => kind === 'require-call').map(({ path }) => fileOf(path)));
  const formatOf = (file: string) => inputs.get(file)!.format ?? (required.has(file) ? 'cjs' : 'esm');
  const moduleOf = (file: string): string => plain(placeOf(file)) + (formatOf(file) === 'cjs' ? '.cjs' : '.mjs');
  const loaders = own.flatMap(({ path, with: { type } = {} }) =>
    type ? [[extname(fileOf(path)), (type === 'bytes' ? 'binary' : type) as Loader] as const] : [],
  );
  const outputs = (['esm', 'cjs'] as const).flatMap((format) => {
    const files = [...inputs.keys()].filter((file) => formatOf(file) === format);
    if (files.length === 0) return [];
    return build({
      entryPoints: files.map((file) => ({ in: file, out: moduleOf(file) })),
      outdir: folder,
      format,
      loader: Object.fromEntries(loaders),
      target: 'node20.19',
      sourcemap: 'inline',
      sourcesContent: false,
      banner: { js: HEADER },
      define: { 'import.meta': '__meta', __dirname: '__meta.dirname', __filename: '__meta.filename' },
    }).outputFiles;
  });
  const texts = new Map(outputs.map(({ path, text }) => [path, text]));
  const textOf = (file: string): string => texts.get(resolve(folder, `${moduleOf(file)}.js`))!;
  const specifier = (from: string, place: string): string =>
    JSON.stringify(`./${posix.relative(posix.dirname(`/${moduleOf(from)}`), `/${place}`)}`);

  const files = Array.from(inputs, ([file, { imports }]): CompiledFile => {
    const packages = new Set<string>();
    const text = imports.some(({ path }) => path.includes('*'))
      ? textOf(file).replace(COMPUTED, '$&.mjs')
      : textOf(file);
    const code = text.replace(IMPORT, (whole, keyword: string, name: string) => {
      const imported = imports.find(({ original, path }) => (original ?? path) === name);
      const place = imported && (imported.external ? PROVIDED.get(name) : moduleOf(fileOf(imported.path)));
      if (imported && !place && !isBuiltin(name)) packages.add(name);
      return place ? keyword + specifier(file, place) : whole;
    });
    const header = code.includes('__meta') ? `const __meta = ${metaOf(file)};` : '';
    return { file, place: moduleOf(file), code: code.replace(HEADER, () => header), packages: [...packages] };
  });

  const importsOf = (file: string, kind?: string): string[] =>
    inputs.get(file)!.imports.flatMap((each) => {
      if (each.external && each.path.includes('*') && !kind)
        return [...inputs.keys()].filter((other) => other.startsWith(resolve(file, '..', each.path.split('*')[0]!)));
      return each.external || (kind && each.kind !== kind) ? [] : fileOf(each.path);
    });
  const versions = new Map(
    files.map(({ file, packages }) => [file, packages.map((name) => versionOf(name, file)).join()]),
  );
  const digestOf = (file: string): string => {
    const reached = new Set([file]);
    for (const each of reached) for (const further of importsOf(each)) reached.add(further);
    return sha1(
      ...Array.from(reached, (each) => textOf(each).replace(/^\/\/# sourceMappingURL=.*/m, '') + versions.get(each)!),
    );
  };
  const modules = new Map([...providedFiles(), ...files.map(({ place, code }) => [place, code] as const)]);
  for (const file of entries.filter((entry) => !faults.has(entry))) {
    const parts = [file, ...importsOf(file, 'import-statement')];
    const lines = parts.map((part, at) => `import * as _${at} from ${JSON.stringify(`./${moduleOf(part)}`)};\n`);
    const pairs = parts.map((part, at) => `{ exports: _${at}, digest: '${digestOf(part)}' }`);
    modules.set(entryOf(placeOf(file)), `${lines.join('')}export default [${pairs.join()}];`);
  }
  return { files, modules, faults };
}
