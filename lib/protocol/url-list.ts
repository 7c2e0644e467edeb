import { parse } from 'csv-parse/sync';
import { toError, UsageError } from '../base/errors.ts';
import { urlProblem } from '../http/url.ts';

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

const DELIMITERS = ['\t', ';', ',', '|'];
const NOTHING = /^[\s,;|"]*$|^"?(?:#|\/\/(?:\s|$))|^sep=.$/i;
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

/** `onRow` is told the index of the line on which each row ends, as a quoted cell may span several. */
function rowsOf(lines: readonly string[], delimiter: string, onRow?: (index: number) => void): string[][] {
  try {
    const rows = parse(lines.join('\n'), {
      delimiter,
      relax_column_count: true,
      relax_quotes: true,
      ltrim: true,
      on_record(cells, { lines }) {
        onRow?.(lines - 1);
        return cells;
      },
    });
    return rows.map((cells) => cells.map((cell) => cell.trim().replace(/^"(.*)"$/s, '$1')));
  } catch (error) {
    throw new UsageError(`The list of URLs is not usable CSV: ${toError(error).message}`);
  }
}

/** A line without its comment. */
function bare(line: string): string {
  return line.replace(/\s#\s.*/, '').trim();
}

/** A URL may hold commas and semicolons, so only a header, or a line that cannot be one URL, makes them separators. */
function delimiterOf(header: string | undefined, first: string): string | undefined {
  const outsideQuotes = (line: string): string => line.replace(/"[^"]*"/g, '');
  const inHeader = DELIMITERS.find((mark) => header?.includes(mark) && outsideQuotes(first).includes(mark));
  if (inHeader !== undefined && !header!.includes(`${inHeader} `)) return inHeader;
  const isOneUrl = IS_URL.test(first) && !/["\t]|[,;|](?:\s|$|https?:\/\/)|[,;|][^/?&=]*\s/i.test(first);
  if (isOneUrl) return undefined;
  return (
    inHeader ?? DELIMITERS.find((mark) => outsideQuotes(first).includes(mark)) ?? (first[0] === '"' ? ',' : undefined)
  );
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

/**
 * Reads URLs a line, or a column of them, as people type and export them. Empty rows and comments are passed over, and
 * so are a header and any title above it. Any other line that is no URL is rejected alone.
 */
export function readUrlList(text: string): UrlList {
  const all = text.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
  const numbers = all.flatMap((line, index) => (NOTHING.test(line.trim()) ? [] : [index + 1]));
  const lines = numbers.map((number) => all[number - 1]!);
  const start = lines.findIndex((line) => HAS_URL.test(line) || BARE_HOST.test(line.trim()));
  if (start < 0) return checkUrls(lines, numbers);
  const header = lines[start - 1];
  const delimiter = delimiterOf(header, bare(lines[start]!));
  const headings = header === undefined ? [] : delimiter ? rowsOf([header], delimiter)[0]! : [header.trim()];
  const isHeader = headings.length > 1 || URL_HEADING.test(headings[0]?.replace(/^"|"$|:$/g, '') ?? '');
  const skipped = isHeader ? start : 0;
  const body = lines.slice(skipped);
  if (delimiter === undefined)
    return checkUrls(
      body.map((line) => bare(line).replace(/^"(.*)"$/, '$1')),
      numbers.slice(skipped),
    );
  const rowNumbers: number[] = [];
  const rows = rowsOf(body, delimiter, (index) => rowNumbers.push(numbers[skipped + index]!));
  const column = urlColumn(isHeader ? headings : [], rows);
  return checkUrls(
    rows.map((cells) => cells[column] || cells.join(delimiter)),
    rowNumbers,
  );
}
