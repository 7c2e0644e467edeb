import { existsSync } from 'node:fs';
import { UsageError } from '../../base/errors.ts';
import type { Json, JsonObject } from '../../base/json.ts';
import { someOf, suggest } from '../../base/suggest.ts';
import { valueFromText } from '../../model/settings/from-text.ts';
import { checkSettings, findSetting } from '../../model/settings/settings.ts';
import { maskLogins, urlProblem } from '../../model/web/url.ts';
import { findConfig, isNamed, type Loaded, loadFiles, loadNamed, loadSpider } from '../../project/project.ts';
import { sourceFiles } from '../../project/source-files.ts';
import type { Spider } from '../../spider/spider.ts';
import { findSpider, type Project } from '../../worker/worker.ts';
import { BARE_HOST, targetKind } from './target-kind.ts';

export const SPIDERS_FOLDER = 'spiders';

/** Reads the `name=value` pairs of one flag. */
export function parsePairs(flag: string, pairs: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    pairs.map((pair) => {
      const equals = pair.indexOf('=');
      if (equals < 1) throw new UsageError(`${flag} takes name=value, not "${pair}".`);
      return [pair.slice(0, equals), pair.slice(equals + 1)];
    }),
  );
}

export function parseSettings(pairs: readonly string[]): JsonObject {
  const typed = Object.entries(parsePairs('-s', pairs)).map(([name, text]) => [
    name,
    valueFromText(findSetting(name).schema, text) as Json,
  ]);
  return checkSettings(Object.fromEntries(typed) as object) as JsonObject;
}

/** The parts of a seed that `-a` and `-s` give. Each is left out when empty, so that the seed suits any open crawl. */
export function seedInput(
  args: readonly string[] = [],
  settings: readonly string[] = [],
): { args?: JsonObject; settings?: JsonObject } {
  return {
    args: args.length > 0 ? parsePairs('-a', args) : undefined,
    settings: settings.length > 0 ? parseSettings(settings) : undefined,
  };
}

export function checkUrl(url: string): string {
  const problem = urlProblem(url);
  if (problem) throw new UsageError(problem);
  return url;
}

export interface Target {
  readonly project: Project;
  readonly spider: Spider;
  /** Present if the target was a file. */
  readonly file?: string;
  /** Present if the target was a URL. */
  readonly url?: string;
}

async function unknownSpider(name: string, { spiders, faults }: Loaded): Promise<UsageError> {
  const fault = faults.find(({ file }) => isNamed(file, name));
  if (fault) return new UsageError(fault.message);
  const file = sourceFiles(SPIDERS_FOLDER).find((path) => isNamed(path, name));
  if (file) return new UsageError(`The spider in ${file} is named ${(await loadSpider(file)).name}, not ${name}.`);
  const names = spiders.map(({ spider }) => spider.name);
  const near = suggest(name, [...names, 'site']);
  if (existsSync(name))
    return new UsageError(
      `${name} is not a spider's file, which ends in .ts or .js. For a list of URLs, use "dragline seed".`,
    );
  if (!near && BARE_HOST.test(name)) return new UsageError(urlProblem(name));
  const known =
    names.length > 0
      ? ` The spiders in ${SPIDERS_FOLDER}/ are: ${someOf(names)}.`
      : ` There are none in ${SPIDERS_FOLDER}/ here. Go to your project's folder, give a spider's file or a URL, or make a project with "dragline init".`;
  const unread = faults[0]
    ? `\nIt may be in a file that could not be loaded. ${faults[0].message}${faults[1] ? '\n"dragline list" shows the others.' : ''}`
    : '';
  return new UsageError(`Unknown spider ${maskLogins(name)}.${near || known}${unread}`);
}

/** What a spider's name, a spider's file or a URL stands for in the current folder. */
export async function resolveTarget(target: string): Promise<Target> {
  const configFile = findConfig('.');
  const kind = targetKind(target);
  if (kind === 'file') {
    const { config, spiders } = await loadFiles([target], configFile);
    const { spider } = spiders[0]!;
    return { project: { ...config, spiders: [spider] }, spider, file: target };
  }
  const name = kind === 'url' ? 'site' : target;
  // Only a file of that name replaces the built-in spider: to search the others would slow every crawl of a URL.
  const isBuiltIn =
    name === 'site' && !['ts', 'js'].some((extension) => existsSync(`${SPIDERS_FOLDER}/site.${extension}`));
  const loaded = await (isBuiltIn ? loadFiles([], configFile) : loadNamed(SPIDERS_FOLDER, name, configFile));
  const project = { ...loaded.config, spiders: loaded.spiders.map(({ spider }) => spider) };
  const spider = findSpider(project, name);
  // A fault in the file of its name may be what keeps a spider from replacing the built-in one, or be a twin.
  if (!spider || loaded.faults.some(({ file }) => isNamed(file, name))) throw await unknownSpider(name, loaded);
  return { project, spider, url: kind === 'url' ? checkUrl(target) : undefined };
}
