import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UsageError } from '../../base/errors.ts';
import { maskLogins } from '../../model/web/url.ts';
import { type Layout, layoutOf, readUrlList, type UrlList } from './url-list.ts';

/** Some 8,000 URLs, which one worker turns into requests in well under a second. */
const PART_LENGTH = 512 * 1024;
/** What the decoder puts for bytes that are not UTF-8. A URL with one would be requested, and not found. */
const UNREADABLE = '\ufffd';

export function isS3Url(text: string): boolean {
  return /^s3:\/\//i.test(text);
}

/** The first two bytes, which tell gzip and UTF-16, and the whole content again. */
async function peek(source: AsyncIterable<Uint8Array>): Promise<[mark: string, all: AsyncIterable<Uint8Array>]> {
  const rest = source[Symbol.asyncIterator]();
  let head = Buffer.alloc(0);
  for (let next; head.length < 2 && !(next = await rest.next()).done;) head = Buffer.concat([head, next.value]);
  async function* all(): AsyncGenerator<Uint8Array> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return [head.toString('hex', 0, 2), all()];
}

/** A list's text. It is unzipped if it is gzip, whatever its name says. A guessed encoding would make wrong URLs in silence. */
export async function* decoded(name: string, source: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  try {
    let [mark, all] = await peek(source);
    if (mark === '1f8b') [mark, all] = await peek(pipeline(all, createGunzip({ chunkSize: PART_LENGTH }), () => {}));
    const decoder = new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[mark]);
    for await (const chunk of all) {
      const text = decoder.decode(chunk, { stream: true });
      if (text.includes('\0'))
        throw new UsageError(`${name} is not UTF-8 text. Save it as plain text or as "CSV UTF-8".`);
      yield text;
    }
    yield decoder.decode();
  } catch (cause) {
    if (!(cause as NodeJS.ErrnoException).code?.startsWith('Z_')) throw cause;
    throw new UsageError(`${name} is damaged or cut short: ${(cause as Error).message}.`, { cause });
  }
}

function count(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0;
}

/** Where a part ends: at the first line's end after its least length that is not inside a quoted cell. */
function endOfPart(name: string, text: string): number {
  const quotesOrEnds = /"|\r\n?|\n/g;
  quotesOrEnds.lastIndex = PART_LENGTH;
  let isQuoted = count(text.slice(0, PART_LENGTH), /"/g) % 2 === 1;
  let first: number | undefined;
  for (let found; (found = quotesOrEnds.exec(text)) && found.index < 2 * PART_LENGTH;) {
    if (found[0] === '"') isQuoted = !isQuoted;
    else if (isQuoted) first ??= quotesOrEnds.lastIndex;
    else return quotesOrEnds.lastIndex;
  }
  // The quote was a stray one, in a URL.
  if (first !== undefined) return first;
  throw new UsageError(`${name} has a line of over ${PART_LENGTH / 1024} KB. Give a URL a line, or a column of them.`);
}

/** The text in parts whose ends depend on the text alone, and not on the chunks in which it came. */
async function* textParts(name: string, source: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let text = '';
  for await (const more of decoded(name, source)) {
    for (text += more; text.length > 2 * PART_LENGTH;) {
      const end = endOfPart(name, text);
      yield text.slice(0, end);
      text = text.slice(end);
    }
  }
  yield text;
}

/** Refuses a list with a URL that was not UTF-8, and names the line of each rejection. */
export function checked(name: string, { urls, rejections }: UrlList, linesBefore = 0): UrlList {
  const garbled = urls.find((url) => url.includes(UNREADABLE));
  if (garbled)
    throw new UsageError(`${name} is not UTF-8, so ${maskLogins(garbled)} cannot be read. Save it as UTF-8.`);
  return {
    urls,
    rejections: rejections.map(({ body, reason, line = 0 }) => ({
      body,
      reason: `${name}, line ${line + linesBefore}: ${reason}`,
    })),
  };
}

/**
 * Reads a list of any length, gzipped or not, in bounded memory. It gives a function for each part, so that a caller
 * which goes on from an earlier run pays little for the parts that it passes over.
 */
export async function* listParts(name: string, source: AsyncIterable<Uint8Array>): AsyncGenerator<() => UrlList> {
  let [layout, linesBefore] = [undefined as Layout | undefined, 0];
  for await (const part of textParts(name, source)) {
    const [earlier, offset] = [layout, linesBefore];
    yield () => checked(name, readUrlList(part, earlier), offset);
    layout ??= layoutOf(part);
    linesBefore += count(part, /\r\n?|\n/g);
  }
}
