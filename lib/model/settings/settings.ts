import { z } from 'zod';
import { describeIssues, UsageError } from '../../base/errors.ts';
import { spelling } from '../../base/spelling.ts';
import { suggest } from '../../base/suggest.ts';
import { archiveSettings } from './archive.ts';
import { crawlSettings } from './crawl.ts';
import { downloadSettings } from './download.ts';
import { politenessSettings } from './politeness.ts';
import { renderSettings } from './render.ts';
import { adviceFor } from './scrapy-only.ts';

export const settingsShape = {
  ...crawlSettings,
  ...politenessSettings,
  ...downloadSettings,
  ...renderSettings,
  ...archiveSettings,
};
const allSettings = z.object(settingsShape);
type Schema = typeof allSettings;

/** Every setting, with its value for one crawl. */
export type ResolvedSettings = Readonly<z.output<Schema>>;
/** Settings as a project or a spider gives them: Scrapy's names in camelCase, and Scrapy's units. */
export type Settings = z.input<Schema>;

/** `downloadDelay` is `DOWNLOAD_DELAY`. */
export function scrapyName(name: string): string {
  return name.replace(/[A-Z]/g, '_$&').toUpperCase();
}

const schemas = new Map<string, z.ZodType>(Object.entries(settingsShape));
const names = new Map([...schemas.keys()].map((name) => [spelling(name), name]));

/** The name in code and the schema of a setting, however its name is spelt. */
export function findSetting(typed: string): { name: string; schema: z.ZodType } {
  const name = names.get(spelling(typed));
  if (name) return { name, schema: schemas.get(name)! };
  const isCamelCase = /[a-z][A-Z]/.test(typed);
  const advice = adviceFor(isCamelCase ? scrapyName(typed) : typed.toUpperCase());
  if (advice) throw new UsageError(`Scrapy's setting ${typed} has no meaning in Dragline. ${advice}`);
  const known = isCamelCase ? [...schemas.keys()] : [...schemas.keys()].map(scrapyName);
  throw new UsageError(`Unknown setting ${typed}.${suggest(typed, known)}`);
}

/** Validates one layer of settings, and gives it under the names used in code. */
export function checkSettings(layer: object): Settings {
  const checked: Record<string, unknown> = {};
  for (const [typed, value] of Object.entries(layer)) {
    const { name, schema } = findSetting(typed);
    if (value === undefined) continue;
    const { error } = schema.safeParse(value);
    if (error) {
      throw new UsageError(`Setting ${typed} cannot be ${JSON.stringify(value)}. ${describeIssues(error.issues)}.`);
    }
    checked[name] = value;
  }
  return checked;
}

/** Later layers win over earlier ones, and all over the defaults. */
export function resolveSettings(...layers: readonly (object | undefined)[]): ResolvedSettings {
  const given = Object.assign({}, ...layers.map((layer) => checkSettings(layer ?? {}))) as Settings;
  return allSettings.parse(given, { jitless: true });
}
