import { inspect } from 'node:util';
import { counted, formatCount } from '../../base/counted.ts';
import { toError, UsageError } from '../../base/errors.ts';
import { isPlainObject, type JsonObject } from '../../base/json.ts';
import { parseExactly } from '../../model/exact-json.ts';
import { withoutLogin } from '../../model/request/credentials.ts';
import { defineCommand } from '../input/command.ts';
import { archiveOptions, jsonOption, spiderInputOptions, spiderOption } from '../input/options.ts';
import { note, oneLine, print, printable } from '../output/terminal.ts';
import type { ParsedPage } from '../pages/parse-page.ts';

function objectFrom(flag: string, text: string | undefined): JsonObject | undefined {
  if (text === undefined) return undefined;
  try {
    const value = parseExactly(text);
    if (isPlainObject(value)) return value as JsonObject;
    throw new Error('This is no object.');
  } catch (error) {
    throw new UsageError(`${flag} takes a JSON object, as in ${flag} '{"genre":"poetry"}'. ${toError(error).message}`);
  }
}

function pageText({ url, status, callback, items, requests, dropped }: ParsedPage): string {
  const itemLines = items.flatMap(({ table, data, invalid }) => [
    printable(`${table} ${inspect(data, { depth: null, breakLength: 100 })}`),
    ...(invalid === undefined ? [] : [oneLine(`  is invalid: ${invalid}`)]),
  ]);
  const requestLines = requests.map(({ method = 'GET', url, callback, cbKwargs, path }) =>
    oneLine(
      `${method} ${withoutLogin(url)} -> ${[path, callback].filter(Boolean).join(' -> ') || '(no callback)'}${cbKwargs ? ` ${JSON.stringify(cbKwargs)}` : ''}`,
    ),
  );
  const droppedLines = Object.entries(dropped).map(([reason, count]) => oneLine(`${formatCount(count)} ${reason}`));
  const section = (title: string, lines: string[]): string => [title, ...lines].join('\n').replaceAll('\n', '\n  ');
  return [
    oneLine(`${status} ${url} -> ${callback ?? '(rules)'}`),
    section(counted(items.length, 'item'), itemLines),
    section(counted(requests.length, 'request'), requestLines),
    ...(droppedLines.length > 0 ? [section('Links dropped', droppedLines)] : []),
  ].join('\n\n');
}

export default defineCommand({
  summary: 'Show the items and requests that a callback gives for one page',
  description:
    'The page goes through the downloader and spider middleware. Items are validated, but no pipeline runs and nothing is stored.',
  positionals: ['<URL>'],
  options: {
    ...spiderOption,
    callback: {
      type: 'string',
      short: 'c',
      value: 'NAME',
      help: 'The callback. Without it, the one that a start URL gets.',
    },
    cbkwargs: { type: 'string', value: 'JSON', help: "The callback's arguments." },
    meta: { type: 'string', value: 'JSON', help: "The request's meta." },
    ...spiderInputOptions,
    ...archiveOptions,
    ...jsonOption,
  },
  examples: [
    'dragline parse https://books.example/ --spider books',
    `dragline parse https://books.example/1 --spider books --callback book --cbkwargs '{"genre":"poetry"}'`,
  ],
  async run({ callback, cbkwargs, meta, json, ...options }, [url = '']) {
    const given = { callback, cbKwargs: objectFrom('--cbkwargs', cbkwargs), meta: objectFrom('--meta', meta) };
    const [{ withVisit }, { parsePage }] = await Promise.all([
      import('../pages/visit.ts'),
      import('../pages/parse-page.ts'),
    ]);
    const page = await withVisit(options, (visit) => parsePage(visit, url, given));
    await print(json ? JSON.stringify(page, null, 2) : pageText(page));
    for (const error of page.errors) note(error, 'red');
    return page.errors.length > 0 || page.items.some(({ invalid }) => invalid !== undefined) ? 1 : 0;
  },
});
