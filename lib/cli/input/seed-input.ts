import { createReadStream, existsSync, statSync } from 'node:fs';
import { UsageError } from '../../base/errors.ts';
import { decodeBody } from '../../model/web/text.ts';
import { maskLogins } from '../../model/web/url.ts';
import { isS3Url, unzipped } from '../../stages/seed/long-list.ts';
import { readUrlList, type UrlList } from '../../stages/seed/url-list.ts';
import { checkUrl } from './target.ts';

const STDIN = '-';
/** Some three million URLs. */
const MAX_LIST_MB = 200;
const MAX_SHORT_MB = 50;
/** What the decoder puts for bytes that are not UTF-8. A URL with one would be requested, and not found. */
const UNREADABLE = '\ufffd';

async function readText(name: string, source: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of unzipped(name, source)) {
    if ((size += chunk.length) > MAX_LIST_MB * 2 ** 20)
      throw new UsageError(
        `${name} is over ${MAX_LIST_MB} MB. Give it as a file, whose name ends in .gz if it is gzipped.`,
      );
    chunks.push(chunk);
  }
  // A guessed encoding would make wrong URLs in silence.
  const { text } = decodeBody(Buffer.concat(chunks), 'text/plain; charset=utf-8');
  if (text.includes('\0')) throw new UsageError(`${name} is not UTF-8 text. Save it as plain text or as "CSV UTF-8".`);
  return text;
}

/** Whether a source is read a part at a time, as it is in S3 or may be too long to hold. Gzip shrinks a list some tenfold. */
export function isLongList(source: string): boolean {
  if (isS3Url(source)) return true;
  return existsSync(source) && statSync(source).size > (/\.gz$/i.test(source) ? 1 : MAX_SHORT_MB) * 2 ** 20;
}

async function readSource(source: string): Promise<UrlList> {
  if (source !== STDIN && !existsSync(source)) {
    if (/\.(?:txt|[ct]sv|list|gz)$/i.test(source) && !source.includes('://'))
      throw new UsageError(`There is no file ${source}.`);
    return { urls: [checkUrl(source)], rejections: [] };
  }
  const name = source === STDIN ? 'The input' : source;
  const list = readUrlList(await readText(name, source === STDIN ? process.stdin : createReadStream(source)));
  const garbled = list.urls.find((url) => url.includes(UNREADABLE));
  if (garbled)
    throw new UsageError(`${name} is not UTF-8, so ${maskLogins(garbled)} cannot be read. Save it as UTF-8.`);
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
