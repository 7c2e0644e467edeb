import { existsSync, readFileSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { toError, UsageError } from '../base/errors.ts';
import { isPlainObject } from '../base/json.ts';
import { spelling } from '../base/spelling.ts';
import { checkSpider } from '../spider/check.ts';
import { readConfig, type SharedConfig } from '../spider/compose/config.ts';
import type { Spider } from '../spider/spider.ts';
import { compileModules, Copy } from './load-module.ts';
import { sourceFiles } from './source-files.ts';

export interface SpiderFile {
  readonly file: string;
  readonly spider: Spider;
}

/** What some of a project's files hold. The spiders share their imports with each other and with the config. */
export interface Loaded {
  readonly config: SharedConfig;
  readonly spiders: readonly SpiderFile[];
  /** The files that could not be loaded, each with why. */
  readonly faults: readonly { readonly file: string; readonly message: string }[];
}

/** The file whose default export is what the project's spiders share, if there is one. */
export function findConfig(root: string): string | undefined {
  return ['ts', 'mts', 'js', 'mjs'].map((extension) => join(root, `dragline.config.${extension}`)).find(existsSync);
}

/** The spider that a file must export by default. */
export function spiderIn(exported: unknown, file: string): Spider {
  if (exported === undefined)
    throw new UsageError(`${file} has no spider. End it with "export default defineSpider({ … })".`);
  return checkSpider(exported);
}

/** Files that export no spider by default, such as bases and shared items, are passed over. */
function anySpiderIn(exported: unknown): Spider | undefined {
  return isPlainObject(exported) && 'callbacks' in exported ? checkSpider(exported) : undefined;
}

/** A file with a fault spares the rest, but a fault in the config is thrown. */
async function load(
  files: readonly string[],
  configFile: string | undefined,
  read: (exported: unknown, file: string) => Spider | undefined = anySpiderIn,
): Promise<Loaded> {
  const paths = configFile === undefined ? files : [configFile, ...files];
  // A crawl of a URL has no code of the user's, and is spared the compiler.
  if (paths.length === 0) return { config: {}, spiders: [], faults: [] };
  const copy = new Copy(compileModules(paths));
  try {
    const config = configFile === undefined ? {} : readConfig(await copy.import(configFile), configFile);
    const found = new Map<string, SpiderFile>();
    const faults: Loaded['faults'][number][] = [];
    for (const file of files) {
      try {
        const spider = read(await copy.import(file), file);
        const twin = spider && found.get(spider.name);
        if (spider && !twin) found.set(spider.name, { file, spider });
        // A file may pass another's spider on.
        if (twin && twin.spider !== spider)
          throw new UsageError(`${twin.file} and ${file} both have a spider named ${spider.name}. Rename one.`);
      } catch (error) {
        const { message } = toError(error);
        faults.push({ file, message: message.includes(basename(file)) ? message : `${file}: ${message}` });
      }
    }
    return { config, spiders: [...found.values()], faults };
  } finally {
    copy.release();
  }
}

/** The spiders of these very files. Any fault is thrown. */
export async function loadFiles(files: readonly string[], configFile?: string): Promise<Loaded> {
  const missing = files.find((file) => !existsSync(file));
  if (missing !== undefined) throw new UsageError(`There is no file ${missing}.`);
  const loaded = await load(files, configFile, spiderIn);
  if (loaded.faults[0]) throw new UsageError(loaded.faults[0].message);
  return loaded;
}

export async function loadSpider(file: string): Promise<Spider> {
  return (await loadFiles([file])).spiders[0]!.spider;
}

/** Every spider in a folder and below it. */
export function loadFolder(folder: string, configFile?: string): Promise<Loaded> {
  return load(sourceFiles(folder), configFile);
}

/** Whether a file has this name, whatever its extension, case and separators. */
export function isNamed(file: string, name: string): boolean {
  return spelling(basename(file, extname(file))) === spelling(name);
}

/**
 * Loads as little of a folder as finds the spider: the file of its name, or else the files that quote the name, or else
 * all. So a project's size does not slow a start, and a fault in another spider does no harm.
 */
export async function loadNamed(folder: string, name: string, configFile?: string): Promise<Loaded> {
  let listed: string[] | undefined;
  const all = (): string[] => (listed ??= sourceFiles(folder));
  const quotes = (text: string): boolean => ["'", '"', '`'].some((quote) => text.includes(quote + name + quote));
  const guesses = [
    () => [join(folder, `${name}.ts`)].filter(existsSync),
    () => all().filter((file) => isNamed(file, name)),
    () => all().filter((file) => quotes(readFileSync(file, 'utf8'))),
  ];
  let broken: Loaded | undefined;
  for (const guess of guesses) {
    const files = guess();
    if (files.length === 0 || (broken && files.every((file) => isNamed(file, name)))) continue;
    const loaded = await load(files, configFile);
    if (loaded.spiders.some(({ spider }) => spider.name === name)) return loaded;
    if (loaded.faults.length > 0) broken ??= loaded;
  }
  return broken?.faults.some(({ file }) => isNamed(file, name)) ? broken : load(all(), configFile);
}
