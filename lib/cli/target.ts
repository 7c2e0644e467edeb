import { existsSync } from 'node:fs';
import { UsageError } from '../base/errors.ts';
import type { Json, JsonObject } from '../base/json.ts';
import { suggest } from '../base/suggest.ts';
import { urlProblem } from '../http/url.ts';
import { fileNamed, isSourceFile, loadSettings, loadSpider, loadSpidersFor } from '../project/project.ts';
import { valueFromText } from '../settings/from-text.ts';
import { checkSettings, findSetting } from '../settings/settings.ts';
import type { Spider } from '../spider/spider.ts';
import { findSpider, type Project } from '../stages/worker.ts';

export const SPIDERS_FOLDER = 'spiders';

/** A host with a dot or a port, as in `example.com/docs` or `localhost:8000`. */
const BARE_HOST = /^(?:[\w-]+(?:\.[\w-]+)+|localhost|[\w-]+(?=:\d))(?::\d+)?(?:[/?#]|$)/;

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

/** Tells a URL, a spider's file and a spider's name apart. */
export function targetKind(target: string): 'url' | 'file' | 'name' {
  if (/^https?:|:\/\//i.test(target)) return 'url';
  if (isSourceFile(target) && existsSync(target)) return 'file';
  if (/[/:?#]/.test(target) && BARE_HOST.test(target)) return 'url';
  return isSourceFile(target) ? 'file' : 'name';
}

export interface Target {
  readonly project: Project;
  readonly spider: Spider;
  /** Present if the target was a file. */
  readonly file?: string;
  /** Present if the target was a URL. */
  readonly url?: string;
}

function unknownSpider(name: string, spiders: readonly Spider[]): UsageError {
  const file = fileNamed(SPIDERS_FOLDER, name);
  if (file !== undefined)
    return new UsageError(`The spider in ${file} is named ${loadSpider(file).name}, not ${name}.`);
  const names = spiders.map((spider) => spider.name);
  const near = suggest(name, [...names, 'site']);
  if (existsSync(name))
    return new UsageError(
      `${name} is not a spider's file, which ends in .ts or .js. For a list of URLs, use "dragline seed".`,
    );
  if (!near && BARE_HOST.test(name)) return new UsageError(urlProblem(name));
  const known =
    names.length > 0
      ? ` The spiders in ${SPIDERS_FOLDER}/ are: ${names.join(', ')}.`
      : ` There are none in ${SPIDERS_FOLDER}/ here. Go to your project's folder, give a spider's file or a URL, or make a project with "dragline init".`;
  return new UsageError(`Unknown spider ${name}.${near || known}`);
}

/** What a spider's name, a spider's file or a URL stands for in the current folder. */
export function resolveTarget(target: string): Target {
  const settings = loadSettings('.');
  const kind = targetKind(target);
  if (kind === 'file') {
    const spider = loadSpider(target);
    return { project: { spiders: [spider], settings }, spider, file: target };
  }
  const name = kind === 'url' ? 'site' : target;
  // Only a file of that name replaces the built-in spider: to search the others would slow every crawl of a URL.
  const isBuiltIn =
    name === 'site' && !['ts', 'js'].some((extension) => existsSync(`${SPIDERS_FOLDER}/site.${extension}`));
  const spiders = isBuiltIn ? [] : loadSpidersFor(SPIDERS_FOLDER, name).map(({ spider }) => spider);
  const project = { spiders, settings };
  const spider = findSpider(project, name);
  if (!spider) throw unknownSpider(name, spiders);
  return { project, spider, url: kind === 'url' ? checkUrl(target) : undefined };
}
