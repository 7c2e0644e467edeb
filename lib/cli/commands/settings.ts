import { shorten } from '../../results/export/text.ts';
import { defineCommand } from '../input/command.ts';
import { jsonOption, settingOption, spiderOption } from '../input/options.ts';
import { formatTable } from '../output/table.ts';
import { print } from '../output/terminal.ts';

/** Long enough for a user agent. A longer value would push its source off the screen. */
const MAX_SHOWN = 60;

const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value ?? null));

export default defineCommand({
  summary: 'Show the settings that a crawl would have, and where each comes from',
  description: 'With a NAME, only its value is printed.',
  positionals: ['[NAME]'],
  options: { ...spiderOption, ...settingOption, ...jsonOption },
  examples: ['dragline settings --spider books', 'dragline settings DOWNLOAD_DELAY'],
  async run({ spider: target, set, json }, [wanted]) {
    const { parseSettings, resolveTarget } = await import('../input/target.ts');
    const { checkSettings, findSetting, resolveSettings, scrapyName, settingsShape } =
      await import('../../model/settings/settings.ts');
    const { project, spider } = await resolveTarget(target);
    const layers = Object.entries({ project: project.settings, spider: spider.settings, '-s': parseSettings(set) });
    const checked = layers.map(([source, layer]) => ({ source, layer: checkSettings(layer ?? {}) }));
    const values: Record<string, unknown> = resolveSettings(...checked.map(({ layer }) => layer));
    if (wanted !== undefined) {
      const value = values[findSetting(wanted).name];
      return print(json ? JSON.stringify(value ?? null) : asText(value));
    }
    const names = Object.keys(settingsShape).sort();
    if (json)
      return print(
        JSON.stringify(Object.fromEntries(names.map((name) => [scrapyName(name), values[name] ?? null])), null, 2),
      );
    const rows = names.map((name) => {
      const source = checked.findLast(({ layer }) => name in layer)?.source ?? 'default';
      return [scrapyName(name), shorten(asText(values[name]), MAX_SHOWN), source];
    });
    return print(formatTable([['NAME', 'VALUE', 'FROM'], ...rows]));
  },
});
