import { defineSpider, z } from 'dragline';
import { runCallback } from 'dragline/testing';
import { expect, test } from 'vitest';
import { valueFromText } from '../../../lib/model/settings/from-text.ts';
import { adviceFor } from '../../../lib/model/settings/scrapy-only.ts';
import { findSetting, resolveSettings, scrapyName, settingsShape } from '../../../lib/model/settings/settings.ts';

test('a later layer wins, however a name is spelt, and undefined is no value', () => {
  const settings = resolveSettings(
    { depthLimit: 1, botName: 'project', concurrentItems: 7 },
    { depthLimit: 2, botName: 'spider', concurrentItems: undefined },
    { DEPTH_LIMIT: 3 },
  );
  expect(settings).toMatchObject({ depthLimit: 3, botName: 'spider', concurrentItems: 7, urllengthLimit: 2083 });
});

test.each([
  [{ DEPTH_LIMT: 1 }, 'Unknown setting DEPTH_LIMT. Did you mean DEPTH_LIMIT?'],
  [{ logLevl: 'INFO' }, 'Did you mean logLevel?'],
  [{ ITEM_PIPELINES: {} }, "Scrapy's setting ITEM_PIPELINES has no meaning in Dragline. List pipelines"],
  [{ telnetconsoleEnabled: false }, 'has no meaning in Dragline'],
  [{ DEPTH_LIMIT: -1 }, 'Setting DEPTH_LIMIT cannot be -1.'],
  [{ logLevel: 'LOUD' }, '"DEBUG"'],
])('%o is refused: %s', (layer, message) => {
  expect(() => resolveSettings(layer)).toThrow(message);
});

test('no setting of ours is also said to have no meaning', () => {
  expect(Object.keys(settingsShape).map(scrapyName).filter(adviceFor)).toEqual([]);
});

test.each([
  ['LOG_ENABLED', 'False', false],
  ['LOG_ENABLED', '0', false],
  ['LOG_LEVEL', 'debug', 'DEBUG'],
  ['BOT_NAME', '007', '007'],
  ['CLOSESPIDER_TIMEOUT', '.5', 0.5],
  ['HTTPERROR_ALLOWED_CODES', '404', [404]],
  ['HTTPERROR_ALLOWED_CODES', '404, 410', [404, 410]],
  ['HTTPERROR_ALLOWED_CODES', '[404,410]', [404, 410]],
])('-s %s=%s is %j', (name, text, value) => {
  expect(valueFromText(findSetting(name).schema, text)).toEqual(value);
});

const spider = defineSpider({
  name: 'loud',
  args: { pages: z.int().default(1), tags: z.array(z.string()).optional(), since: z.date().optional() },
  items: [],
  callbacks: {
    parse() {
      this.log.debug('detail');
      this.log.warning(JSON.stringify(this.args));
    },
  },
});
const logsWith = async (input: object) => (await runCallback(spider, 'parse', '', input)).logs;

test('LOG_LEVEL and LOG_ENABLED decide what is logged', async () => {
  expect(await logsWith({})).toEqual(['WARNING: {"pages":1}']);
  expect(await logsWith({ settings: { logLevel: 'DEBUG' } })).toHaveLength(2);
  expect(await logsWith({ settings: { logEnabled: false } })).toEqual([]);
});

test('an argument is read as the type that the spider declares, or refused by name', async () => {
  expect(await logsWith({ args: { pages: '3', tags: 'a, b', since: '2024-03-05' } })).toEqual([
    'WARNING: {"pages":3,"tags":["a","b"],"since":"2024-03-05T00:00:00.000Z"}',
  ]);
  await expect(logsWith({ args: { since: '05/03/2024' } })).rejects.toThrow('since:');
  await expect(logsWith({ args: { pages: 'many' } })).rejects.toThrow('pages:');
  await expect(logsWith({ args: { page: '3' } })).rejects.toThrow('Did you mean pages?');
});
