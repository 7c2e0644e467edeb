import type { Anchor } from '../text/lines.ts';
import { paragraphsToMarkdown } from '../text/markdown.ts';
import { oneLine } from '../text/walk.ts';
import { type Extracted, extracted } from './content.ts';
import { isoDate, languageTag } from './metadata.ts';
import { MAX_SECONDS, type PdfFile, type PdfLine, readInThread } from './pdf-thread.ts';

/** Why a PDF has no content to give, as the `requests` table would say it. */
export interface Unreadable {
  readonly reason: string;
  readonly message: string;
}

interface Paragraph {
  text: string;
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
function withoutRunningLines(pages: PdfFile['pages']): PdfLine[][] {
  const keyOf = ({ text, y }: PdfLine): string =>
    `${Math.round(y)} ${text.replace(/^\d+\b|\b\d+$|\d+(?= (?:of|\/) )/g, '')}`;
  const edges = (lines: readonly PdfLine[]): PdfLine[] => (lines.length > 2 ? [lines[0]!, lines.at(-1)!] : []);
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
function paragraphsOf(pages: readonly PdfLine[][]): Paragraph[] {
  const gaps = pages.flatMap((lines) => lines.slice(1).map((line, at) => (lines[at]!.y - line.y) / line.size));
  const usualGap =
    commonest(gaps.filter((gap) => gap > 0.8 && gap < 2.2).map((gap) => [Math.round(gap * 10) / 10, 1])) || 1.2;
  const paragraphs: Paragraph[] = [];
  for (const [index, lines] of pages.entries()) {
    for (const [at, { text, size, y }] of lines.entries()) {
      const gap = (lines[at - 1]?.y ?? -Infinity) - y;
      const last = paragraphs.at(-1);
      const goesOn = last?.size === size && gap > 0 && gap < 1.2 * usualGap * size && !BULLET.test(text);
      if (goesOn) last.text = joinLines(last.text, text);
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

function contentOf({ info, pages }: PdfFile): Extracted | Unreadable {
  const tidy = (line: PdfLine): PdfLine => ({
    y: line.y,
    text: oneLine(line.text.replaceAll('\0', '')),
    size: Math.round(line.size) || 1,
  });
  const paragraphs = paragraphsOf(
    withoutRunningLines(pages.map((lines) => lines.map(tidy).filter(({ text }) => text))),
  );
  if (paragraphs.length === 0)
    return { reason: 'pdf has no text', message: 'The PDF has no text. It may be a scan, which needs OCR.' };
  const bodySize = commonest(paragraphs.map(({ size, text }) => [size, text.length]));
  const isHeading = ({ size, text }: Paragraph): boolean => size > 1.15 * bodySize && text.length <= MAX_HEADING_LENGTH;
  const sizes = [...new Set(paragraphs.filter(isHeading).map(({ size }) => size))].sort((a, b) => b - a);
  const anchors: Anchor[] = [];
  const blocks = paragraphs.map((paragraph, at) => {
    const { text, size, page } = paragraph;
    if (page !== paragraphs[at - 1]?.page) anchors.push({ line: 2 * at, id: `page=${page}` });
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

export function extractPdf(bytes: Uint8Array): Extracted | Unreadable {
  const answer = readInThread(bytes);
  if (!answer)
    return {
      reason: 'pdf too complex',
      message: `The PDF was not read in ${MAX_SECONDS} seconds, which is the limit.`,
    };
  if ('pages' in answer) return contentOf(answer);
  return answer.error === 'PasswordException'
    ? { reason: 'encrypted pdf', message: 'The PDF is encrypted, and cannot be read without its password.' }
    : { reason: 'invalid pdf', message: `The PDF is damaged or cut short. ${answer.message}` };
}
