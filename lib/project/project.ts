import { existsSync, readdirSync } from 'node:fs';
import { basename, extname, join } from 'node:path';
import { UsageError } from '../base/errors.ts';
import { isPlainObject } from '../base/json.ts';
import { checkSettings, type Settings } from '../settings/settings.ts';
import { checkSpider } from '../spider/check.ts';
import type { Spider } from '../spider/spider.ts';
import { loadModule } from './load-module.ts';

const SOURCE_FILE = /\.[cm]?[jt]s$/;

export interface SpiderFile {
  readonly file: string;
  readonly spider: Spider;
}

export function isSourceFile(path: string): boolean {
  return SOURCE_FILE.test(path);
}

/** The spider that a file exports by default. */
export function loadSpider(file: string): Spider {
  if (!existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  const { default: spider } = loadModule(file);
  if (spider === undefined)
    throw new UsageError(`${file} has no spider. End it with "export default defineSpider({ … })".`);
  return checkSpider(spider);
}

function sourceFiles(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => isSourceFile(name) && !/\.(?:test|spec|d)\.\w+$|node_modules/.test(name))
    .sort()
    .map((name) => join(folder, name));
}

/** Every spider in a folder and below it. Files that export none by default, such as shared items, are passed over. */
export function loadSpiders(folder: string): SpiderFile[] {
  const found = new Map<string, SpiderFile>();
  for (const file of sourceFiles(folder)) {
    const { default: exported } = loadModule(file);
    if (!isPlainObject(exported) || !('callbacks' in exported)) continue;
    const spider = checkSpider(exported);
    const twin = found.get(spider.name);
    if (twin) throw new UsageError(`${twin.file} and ${file} both have a spider named ${spider.name}. Rename one.`);
    found.set(spider.name, { file, spider });
  }
  return [...found.values()];
}

/** The folder's source file of this name, whatever its extension. */
export function fileNamed(folder: string, name: string): string | undefined {
  return sourceFiles(folder).find((path) => basename(path, extname(path)) === name);
}

/** The folder's spiders, or only the one wanted if a file of its name has it: a fault in another then does no harm. */
export function loadSpidersFor(folder: string, name: string): SpiderFile[] {
  const file = fileNamed(folder, name);
  const spider = file === undefined ? undefined : loadModule(file).default;
  return isPlainObject(spider) && spider.name === name
    ? [{ file: file!, spider: checkSpider(spider) }]
    : loadSpiders(folder);
}

/** The file whose default export is the project's settings, if there is one. */
export function findConfig(root: string): string | undefined {
  return ['ts', 'mts', 'js', 'mjs'].map((extension) => join(root, `dragline.config.${extension}`)).find(existsSync);
}

export function loadSettings(root: string): Settings {
  const file = findConfig(root);
  const settings = file === undefined ? {} : loadModule(file).default;
  if (!isPlainObject(settings)) throw new UsageError(`${file} must export an object of settings by default.`);
  return checkSettings(settings);
}
