import { parse } from 'csv-parse/sync';
import { toError, UsageError } from '../../base/errors.ts';
import { likelyDelimiters } from '../../content/feeds/csv-layout.ts';
import { urlProblem } from '../../model/web/url.ts';

/** A seed, or one line of it, that cannot be used. */
export interface Rejection {
  readonly body: string;
  readonly reason: string;
  /** Its line in a list, from 1. */
  readonly line?: number;
}

export interface UrlList {
  readonly urls: string[];
  readonly rejections: Rejection[];
}

/** Enough of a line to tell its separator by. */
const SAMPLE_LENGTH = 4000;
/** Of those that divide the rows equally well, the least likely to be part of a URL comes first. */
const DELIMITERS = ['\t', ';', ',', '|'];
const NOTHING = /^[\s,;|"]*$|^"?(?:#|\/\/(?:\s|$))|^sep=.$/i;
const OPENS_CELL = /(?:^|[,;|\t]) ?"/;
const HAS_URL = /https?:\/\//i;
const IS_URL = /^https?:\/\//i;
/** Such as `example.com/a`: meant as a URL, so never passed over as a title. */
const BARE_HOST = /^"?(?:[a-z]+:\/\/|(?:[\w-]+\.)+[a-z]{2,}(?:[:/?,;\t"]|$))/i;
const URL_HEADING = /^(?:(?:start|seed|page|web)[ _-]?)?(?:ur[li]s?|links?|address(?:es)?|(?:web)?sites?|loc|seeds?)$/i;

/** Sorts what was given as URLs into those that can be crawled and those that cannot. */
export function checkUrls(given: readonly string[], lineNumbers: readonly number[] = []): UrlList {
  const list: UrlList = { urls: [], rejections: [] };
  for (const [index, text] of given.entries()) {
    const url = text.trim();
    const reason = urlProblem(url);
    if (reason === undefined) list.urls.push(url);
    else list.rejections.push({ body: url, reason, line: lineNumbers[index] });
  }
  return list;
}

/** The lines that say anything, with their numbers. A quoted cell that spans several lines keeps them together. */
function linesOf(text: string): { lines: string[]; numbers: number[] } {
  const all = text.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  const hasOddQuotes = (line: string): boolean => line.split('"').length % 2 === 0;
  const found = { lines: [] as string[], numbers: [] as number[] };
  for (let first = 0, last = 0; first < all.length; first = ++last) {
    if (NOTHING.test(all[first]!.trim())) continue;
    if (OPENS_CELL.test(all[first]!) && hasOddQuotes(all[first]!)) {
      do last++;
      while (last < all.length && !hasOddQuotes(all[last]!));
      if (last === all.length) throw new UsageError(`The quote on line ${first + 1} of the list is never closed.`);
    }
    const line = all.slice(first, last + 1).join(' ');
    const words = line.trim().split(/ +/);
    for (const part of words.every((word) => IS_URL.test(word) && !/[,;|]$/.test(word)) ? words : [line]) {
      found.lines.push(part);
      found.numbers.push(first + 1);
    }
  }
  return found;
}

function rowsOf(lines: readonly string[], delimiter: string): string[][] {
  try {
    const rows = parse(lines.join('\n'), { delimiter, relax_column_count: true, relax_quotes: true, ltrim: true });
    return rows.map((cells) => cells.map((cell) => cell.trim().replace(/^"(.*)"$/s, '$1')));
  } catch (error) {
    throw new UsageError(`The list of URLs is not usable CSV: ${toError(error).message}`);
  }
}

/** A line without its comment. */
function bare(line: string): string {
  return line.replace(/\s#\s.*/, '').trim();
}

/** A URL may hold commas and semicolons, so only a header, or a line that cannot be one URL, makes the list a table. */
function delimiterOf(header: string | undefined, body: readonly string[]): string | undefined {
  const first = bare(body[0]!).slice(0, SAMPLE_LENGTH);
  const inHeader = DELIMITERS.filter((mark) => header?.includes(mark) && first.includes(mark));
  const isOneUrl = IS_URL.test(first) && !/["\t]|[,;|](?:\s|$|https?:\/\/)|[,;|][^/?&=]*\s/i.test(first);
  if (isOneUrl && inHeader.every((mark) => header!.includes(`${mark} `))) return undefined;
  const unquoted = first.replace(/"[^"]*"/g, '');
  const inFirst = DELIMITERS.filter((mark) => unquoted.includes(mark));
  const sample = [...(inHeader.length > 0 ? [header] : []), first, ...body.slice(1, 50)].join('\n');
  const likely = likelyDelimiters(sample, '"', inFirst);
  return DELIMITERS.find((mark) => likely.includes(mark)) ?? (first[0] === '"' ? ',' : undefined);
}

function urlColumn(headings: readonly string[], rows: readonly string[][]): number {
  const columns = new Set<number>();
  for (const cells of rows) for (const [index, cell] of cells.entries()) if (IS_URL.test(cell)) columns.add(index);
  const named = [...columns].filter((index) => URL_HEADING.test(headings[index] ?? ''));
  const exact = named.filter((index) => /^urls?$/i.test(headings[index]!));
  const [column = 0, ...others] = [exact, named, [...columns]].find(({ length }) => length > 0) ?? [];
  if (others.length === 0) return column;
  const names = [column, ...others].slice(0, 5).map((index) => headings[index] || `column ${index + 1}`);
  throw new UsageError(`There are URLs in several columns (${names.join(', ')}). Head the one to crawl "url".`);
}

const isHeading = (cell: string): boolean => URL_HEADING.test(cell.trim().replace(/^"|"$|:$/g, ''));

/** What the beginning of a list says of the rest. */
export interface Layout {
  /** Set if it is a table. */
  readonly delimiter?: string;
  readonly headings: readonly string[];
  /** The lines of its title and header. */
  readonly skipped: number;
}

/** Undefined if no line has a URL. */
function findLayout(lines: readonly string[]): Layout | undefined {
  const start = lines.findIndex((line) => HAS_URL.test(line) || BARE_HOST.test(line.trim()));
  if (start < 0) return undefined;
  const header = lines[start - 1];
  const delimiter = delimiterOf(header, lines.slice(start));
  const headings = header === undefined ? [] : delimiter ? rowsOf([header], delimiter)[0]! : [header.trim()];
  const isHeader = headings.length > 1 || isHeading(headings[0] ?? '');
  return isHeader ? { delimiter, headings, skipped: start } : { delimiter, headings: [], skipped: 0 };
}

export const layoutOf = (text: string): Layout | undefined => findLayout(linesOf(text).lines);

/**
 * Reads URLs a line, or a column of them, as people type and export them. Empty rows and comments are passed over, and
 * so are a header and any title above it. Any other line that is no URL is rejected alone. A later part of a list is
 * read by the layout of its beginning.
 */
export function readUrlList(text: string, earlier?: Layout): UrlList {
  const { lines, numbers } = linesOf(text);
  const layout = earlier ? { ...earlier, skipped: 0 } : findLayout(lines);
  const isOnlyHeader = (): boolean => (lines.at(-1) ?? '').split(/[,;|\t]/).some(isHeading);
  if (!layout) return checkUrls(isOnlyHeader() ? [] : lines, numbers);
  const { delimiter, headings, skipped } = layout;
  const body = lines.slice(skipped);
  const rows = delimiter ? rowsOf(body, delimiter) : body.map((line) => [bare(line).replace(/^"(.*)"$/, '$1')]);
  const column = urlColumn(headings, rows);
  const urls = rows.map((cells) => cells[column] || cells.join(delimiter));
  return checkUrls(urls, numbers.slice(skipped));
}
