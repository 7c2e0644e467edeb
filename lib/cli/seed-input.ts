import { createReadStream, existsSync } from 'node:fs';
import { UsageError } from '../base/errors.ts';
import { decodeBody } from '../http/text.ts';
import { readUrlList, type UrlList } from '../protocol/url-list.ts';
import { checkUrl } from './target.ts';

const STDIN = '-';
/** Some three million URLs. */
const MAX_LIST_MB = 200;
/** What the decoder puts for bytes that are not UTF-8. A URL with one would be requested, and not found. */
const UNREADABLE = '\ufffd';

async function readText(name: string, source: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    if ((size += chunk.length) > MAX_LIST_MB * 2 ** 20)
      throw new UsageError(`${name} is over ${MAX_LIST_MB} MB. Split it, and seed each part with the same --crawl ID.`);
    chunks.push(chunk);
  }
  const { text } = decodeBody(Buffer.concat(chunks), 'text/plain');
  if (text.includes('\0')) throw new UsageError(`${name} is not UTF-8 text. Save it as plain text or as "CSV UTF-8".`);
  return text;
}

async function readSource(source: string): Promise<UrlList> {
  if (source !== STDIN && !existsSync(source)) {
    if (/\.(?:txt|[ct]sv|list)$/i.test(source) && !source.includes('://'))
      throw new UsageError(`There is no file ${source}.`);
    return { urls: [checkUrl(source)], rejections: [] };
  }
  const name = source === STDIN ? 'The input' : source;
  const list = readUrlList(await readText(name, source === STDIN ? process.stdin : createReadStream(source)));
  const garbled = list.urls.find((url) => url.includes(UNREADABLE));
  if (garbled) throw new UsageError(`${name} is not UTF-8, so ${garbled} cannot be read. Save it as UTF-8.`);
  const rejections = list.rejections.map((bad) => ({ ...bad, reason: `${name}, line ${bad.line}: ${bad.reason}` }));
  return { ...list, rejections };
}

/** The distinct URLs of these arguments: URLs, files that list them, or stdin. A bad line spares the rest of its list. */
export async function readSeeds(sources: readonly string[]): Promise<UrlList> {
  if (sources.length === 0 && process.stdin.isTTY)
    throw new UsageError('Give URLs, a file of them, or pipe them in, as in: dragline seed urls.txt');
  const lists: UrlList[] = [];
  for (const source of sources.length > 0 ? sources : [STDIN]) lists.push(await readSource(source));
  const urls = [...new Set(lists.flatMap((list) => list.urls))];
  const rejections = lists.flatMap((list) => list.rejections);
  if (urls.length === 0)
    throw new UsageError(`There is no URL to seed. ${rejections[0]?.reason ?? 'The list is empty.'}`);
  return { urls, rejections };
}
