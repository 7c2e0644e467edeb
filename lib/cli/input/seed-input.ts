import { createReadStream, existsSync, statSync } from 'node:fs';
import { UsageError } from '../../base/errors.ts';
import { checked, decoded, isS3Url } from '../../stages/seed/long-list.ts';
import { readUrlList, type UrlList } from '../../stages/seed/url-list.ts';
import { checkUrl } from './target.ts';

const STDIN = '-';
/** Some three million URLs. */
const MAX_LIST_MB = 200;
const MAX_SHORT_MB = 50;

async function readText(name: string, source: AsyncIterable<Buffer>): Promise<string> {
  let text = '';
  for await (const more of decoded(name, source)) {
    if ((text += more).length > MAX_LIST_MB * 2 ** 20)
      throw new UsageError(
        `${name} is over ${MAX_LIST_MB} MB. Give it as a file, whose name ends in .gz if it is gzipped.`,
      );
  }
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
  return checked(name, readUrlList(await readText(name, source === STDIN ? process.stdin : createReadStream(source))));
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
