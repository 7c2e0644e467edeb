import { existsSync } from 'node:fs';
import { UsageError } from '../base/errors.ts';
import type { Json, JsonObject } from '../base/json.ts';
import { isSourceFile, loadSettings, loadSpider, loadSpidersFor } from '../project/project.ts';
import { valueFromText } from '../settings/from-text.ts';
import { checkSettings, findSetting } from '../settings/settings.ts';
import type { Project } from '../stages/worker.ts';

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

/** What a spider's name, a spider's file or a URL stands for. */
export async function resolveTarget(target: string): Promise<{ project: Project; spider: string; url?: string }> {
  const settings = loadSettings('.');
  if (target.includes('://')) return { project: { spiders: [], settings }, spider: 'site', url: target };
  if (target === 'site') return { project: { spiders: [], settings }, spider: target };
  if (isSourceFile(target) && (existsSync(target) || !/^[\w-]+\.[\w.-]+\//.test(target))) {
    const spider = loadSpider(target);
    return { project: { spiders: [spider], settings }, spider: spider.name };
  }
  return {
    project: { spiders: loadSpidersFor('spiders', target).map(({ spider }) => spider), settings },
    spider: target,
  };
}
