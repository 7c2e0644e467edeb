import type { Anchor } from '../text/lines.ts';
import { paragraphsToMarkdown } from '../text/markdown.ts';
import { oneLine } from '../text/walk.ts';
import { type Extracted, extracted } from '../extract/content.ts';
import { isoDate, languageTag } from '../extract/metadata.ts';
import { readPdf } from './pdf-items.ts';
import { layOut, lineOf, type Part } from './pdf-layout.ts';
import { pageRows, type Row } from './pdf-rows.ts';
import { writeTable } from './table.ts';
import { inThread, Unreadable } from './thread.ts';

interface Paragraph {
  text: string;
  /** Only a table has this, and its size is 0. */
  readonly markdown?: string;
  readonly size: number;
  readonly page: number;
}

const BULLET = /^[•◦▪●‣]\s*/;
const MAX_HEADING_LENGTH = 150;

function commonest(weighted: Iterable<[value: number, weight: number]>): number {
  const totals = new Map<number, number>();
  for (const [value, weight] of weighted) totals.set(value, (totals.get(value) ?? 0) + weight);
  return [...totals].sort((a, b) => b[1] - a[1])[0]?.[0] ?? 0;
}

/** Drops page numbers and running heads: first and last lines that, numbers aside, most pages have. */
function withoutRunningLines(pages: readonly Row[][]): Row[][] {
  const keyOf = (row: Row): string =>
    `${Math.round(row[0]!.y)} ${lineOf(row).text.replace(/^\d+\b|\b\d+$|\d+(?= (?:of|\/) )/g, '')}`;
  // A long table repeats its header, which has to stay.
  const isApart = (row: Row, next: Row): boolean =>
    row.length === 1 || row.length !== next.length || Math.abs(row[0]!.y - next[0]!.y) > 2.5 * row[0]!.size;
  const edges = (rows: readonly Row[]): Row[] =>
    rows.length > 2
      ? [rows.slice(0, 2), rows.slice(-2).reverse()].flatMap(([row, next]) => (isApart(row!, next!) ? [row!] : []))
      : [];
  const counts = new Map<string, number>();
  for (const line of pages.flatMap(edges)) counts.set(keyOf(line), (counts.get(keyOf(line)) ?? 0) + 1);
  const least = Math.max(3, pages.length / 3);
  return pages.map((lines) => {
    const running = edges(lines).filter((line) => counts.get(keyOf(line))! >= least);
    return lines.filter((line) => !running.includes(line));
  });
}

function joinLines(text: string, line: string): string {
  const end = text.slice(-2);
  if (/\p{Ll}[-\u00ad]/u.test(end) && /^\p{Ll}/u.test(line)) return text.slice(0, -1) + line;
  return /[\u3000-\u9fff\uff00-\uffef]$/.test(end) ? text + line : `${text} ${line}`;
}

/** A PDF has only lines. A paragraph ends where the size changes, or where the gap is wider than the usual. */
function paragraphsOf(pages: readonly Part[][]): Paragraph[] {
  const gapAbove = (parts: readonly Part[], at: number): number => {
    const [above, line] = [parts[at - 1], parts[at]!];
    return above && 'y' in above && 'y' in line ? (above.y - line.y) / line.size : NaN;
  };
  const gaps = pages.flatMap((parts) => parts.map((_, at) => gapAbove(parts, at)));
  const usualGap =
    commonest(gaps.filter((gap) => gap > 0.8 && gap < 2.2).map((gap) => [Math.round(gap * 10) / 10, 1])) || 1.2;
  const paragraphs: Paragraph[] = [];
  for (const [index, parts] of pages.entries()) {
    for (const [at, part] of parts.entries()) {
      if ('cells' in part) {
        paragraphs.push({ ...writeTable(part.cells), size: 0, page: index + 1 });
        continue;
      }
      const [{ text }, size, gap, last] = [part, Math.round(part.size) || 1, gapAbove(parts, at), paragraphs.at(-1)];
      // A sentence may go on at the top of the next column.
      const isNext = gap < 0 ? /^\p{Ll}/u.test(text) : gap < 1.2 * usualGap;
      if (last?.size === size && isNext && !BULLET.test(text)) last.text = joinLines(last.text, text);
      else paragraphs.push({ text, size, page: index + 1 });
    }
  }
  return paragraphs;
}

/** A PDF's own way to write a date, `D:20240131120000+01'00'`, in ISO 8601. */
function dateOf(text: string | undefined): string | undefined {
  const pattern = /^(?:D:)?(\d{4})(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?(?:(Z)|([+-]\d\d)'?(\d\d)?)?)?/;
  const [, year, month, day, hour, minute, second = '00', utc, hours, minutes = '00'] = pattern.exec(text ?? '') ?? [];
  const time = hour ? `T${hour}:${minute}:${second}${utc ?? (hours ? `${hours}:${minutes}` : '')}` : '';
  return isoDate(year ? `${year}-${month}-${day}${time}` : text, undefined);
}

export function extractPdf(bytes: Uint8Array): Extracted {
  const { info, pages } = inThread('pdf', readPdf, new Uint8Array(bytes));
  const rows = pages.map(pageRows);
  const upright = withoutRunningLines(rows.map(([main = []]) => main));
  const paragraphs = paragraphsOf(
    rows.map((turned, at) => [upright[at]!, ...turned.slice(1)].flatMap((each) => layOut(each))),
  );
  if (paragraphs.length === 0)
    throw new Unreadable('pdf has no text', 'The PDF has no text. It may be a scan, which needs OCR.');
  const spans = upright.flat(2);
  const bodySize = commonest(spans.map(({ size, text }) => [Math.round(size), text.length]));
  const isHeading = ({ size, text }: Paragraph): boolean => size > 1.15 * bodySize && text.length <= MAX_HEADING_LENGTH;
  const sizes = [...new Set(paragraphs.filter(isHeading).map(({ size }) => size))].sort((a, b) => b - a);
  const anchors: Anchor[] = [];
  let line = 0;
  const blocks = paragraphs.map((paragraph, at) => {
    const { text, markdown, size, page } = paragraph;
    if (page !== paragraphs[at - 1]?.page) anchors.push({ line, id: `page=${page}` });
    line += 1 + (markdown?.split('\n').length ?? 1);
    if (markdown) return markdown;
    if (isHeading(paragraph))
      return `${'#'.repeat(Math.min(6, sizes.indexOf(size) + 1))} ${paragraphsToMarkdown(text)}`;
    return (BULLET.test(text) ? '- ' : '') + paragraphsToMarkdown(text.replace(BULLET, ''));
  });
  const field = (name: string): string | undefined =>
    typeof info[name] === 'string' ? oneLine(info[name]) : undefined;
  return extracted(
    {
      title: field('Title') || paragraphs.find((each) => each.page === 1 && each.size === sizes[0])?.text,
      text: paragraphs.map(({ text }) => text).join('\n\n'),
      markdown: blocks.join('\n\n'),
      author: field('Author'),
      published: dateOf(field('CreationDate')),
      language: languageTag(field('Language')),
      description: field('Subject'),
    },
    anchors,
  );
}
