// Cuts the Markdown that this folder writes. It works from the text alone, so stored pages can be cut to any size later.
import { sha1 } from '../../base/hash.ts';
import type { Rendered } from './markdown.ts';

/** A part of a page, for a search index. */
export interface Chunk {
  /** Made from the page's URL and the chunk's own text, so an edit elsewhere leaves it as it is. */
  id: string;
  /** The page's URL, with the nearest anchor at or before the chunk. */
  url: string;
  /** The headings that it lies under, the outermost first. */
  headings: string[];
  markdown: string;
}

interface Piece {
  readonly text: string;
  readonly line: number;
  /** What joins it to the piece before. */
  readonly glue: string;
}

interface Block extends Piece {
  readonly kind: 'heading' | 'code' | 'table' | 'text';
}

const CONTAINERS = /^(?:[ >]|[-*] |\d+[.)] )*/;
const HEADING = /^(#{1,6}) (.*)/s;
const ITEM = /[-*.)] /;
const DEFAULT_SIZE = 2000;

/** The blocks at any depth. Each item of a list is one. */
function* blocksOf(markdown: string): Generator<Block> {
  const lines = markdown.split('\n');
  const prefixAt = (at: number): string => CONTAINERS.exec(lines[at]!)![0];
  const bodyAt = (at: number): string => lines[at]!.slice(prefixAt(at).length);
  let glue = '\n';
  for (let line = 0, end = 1; line < lines.length; line = end++) {
    const body = bodyAt(line);
    if (body === '') {
      glue += `${lines[line]}\n`;
      continue;
    }
    const fence = /^(`{3,})[^`]*$/.exec(body)?.[1];
    const kind = fence ? 'code' : HEADING.test(lines[line]!) ? 'heading' : body.startsWith('| ') ? 'table' : 'text';
    if (fence) while (end < lines.length && bodyAt(end++) !== fence);
    else while (end < lines.length && bodyAt(end) !== '' && !ITEM.test(prefixAt(end))) end++;
    yield { kind, line, glue, text: lines.slice(line, end).join('\n') };
    glue = '\n';
  }
}

/** Cuts text at the last sentence's end that fits, or else at a line's, a word's or a character's. */
function cutText(text: string, size: number): string[] {
  const parts: string[] = [];
  let start = 0;
  while (text.length - start > size) {
    const window = text.slice(start, start + size + 1);
    const ends = [/^[^]+(?:[.!?](?=\s)|[。！？](?=[^]))/, /^[^]+(?=\n)/, /^[^]+(?=\s)/];
    const length = ends.map((end) => end.exec(window)?.[0].length ?? 0).find((found) => found > size / 3);
    // A backslash stays with what it escapes, and half of a character with its other half.
    const end = start + (length ?? size - Number(size > 1 && /[\\\ud800-\udbff]/.test(window[size - 1]!)));
    parts.push(text.slice(start, end).trimEnd());
    for (start = end; /\s/.test(text[start] ?? '');) start++;
  }
  return [...parts, text.slice(start)].filter(Boolean);
}

/** Groups whole lines, with `head` and `tail` around each group where a line leaves room for them. */
function cutLines(lines: readonly string[], head: string, tail: string, size: number): string[] {
  const room = size - head.length - tail.length;
  const parts: string[] = [];
  let group: string | undefined;
  const flush = (): void => {
    if (group !== undefined) parts.push(head + group + tail);
    group = undefined;
  };
  for (const line of lines) {
    if (group !== undefined && group.length + 1 + line.length > room) flush();
    if (line.length <= room) group = group === undefined ? line : `${group}\n${line}`;
    else if (tail === '' || room < 1) for (const part of cutText(line, size)) parts.push(part);
    else for (const part of cutText(line, room)) parts.push(head + part + tail);
  }
  flush();
  return parts;
}

/** A block that is too large, in parts that each stand alone: code is fenced again, and a table has its header again. */
function cutBlock({ kind, text }: Block, size: number): string[] {
  if (kind !== 'code' && kind !== 'table') return cutText(text, size);
  const indent = CONTAINERS.exec(text)![0].length;
  const lines = text.split('\n').map((line) => line.slice(indent));
  if (kind === 'code') return cutLines(lines.slice(1, -1), `${lines[0]}\n`, `\n${lines.at(-1)}`, size);
  const head = `${lines[0]}\n${lines[1]}\n`;
  const rows = lines.slice(2);
  const hasRoom = rows.some((row) => head.length + row.length <= size);
  return hasRoom ? cutLines(rows, head, '', size) : cutLines(lines, '', '', size);
}

/**
 * Joins neighbours while they fit. Filling each chunk from the top would let one new sentence move every later cut, so
 * the joints are tried in an order that only their own text decides.
 */
function pack(pieces: readonly Piece[], size: number): Piece[] {
  const joints = pieces
    .map(({ text }, at) => ({ at, rank: HEADING.test(pieces[at - 1]?.text ?? '') ? '' : sha1(text) }))
    .slice(1)
    .sort((a, b) => (a.rank === b.rank ? 0 : a.rank < b.rank ? -1 : 1));
  const groups: (Piece | undefined)[] = [...pieces];
  // For the piece at either end of a group, the piece at its other end.
  const otherEnd = pieces.map((_, at) => at);
  for (const { at } of joints) {
    const [first, last] = [otherEnd[at - 1]!, otherEnd[at]!];
    const [left, right] = [groups[first]!, groups[at]!];
    if (left.text.length + right.glue.length + right.text.length > size) continue;
    groups[first] = { ...left, text: left.text + right.glue + right.text };
    groups[at] = undefined;
    [otherEnd[first], otherEnd[last]] = [last, first];
  }
  return groups.filter((group) => group !== undefined);
}

/** A heading's words, without the Markdown around them. */
function plain(markdown: string): string {
  const markup = /\\(.)|(`+) ?(.+?) ?\2(?!`)|\]\((?:\\.|[^\\)])*\)|!?\[|\*+|~~/g;
  return markdown.replace(markup, (_, escaped?: string, __?: string, code?: string) => escaped ?? code ?? '').trim();
}

function* sectionsOf(markdown: string): Generator<{ headings: string[]; blocks: Block[] }> {
  let path: { level: number; text: string }[] = [];
  let blocks: Block[] = [];
  const section = () => ({ headings: path.map(({ text }) => text), blocks });
  for (const block of blocksOf(markdown)) {
    if (block.kind === 'heading') {
      const [, { length: level }, text] = HEADING.exec(block.text) as unknown as [string, string, string];
      // A heading with nothing of its own is in the path of those below it, and needs no chunk.
      if (blocks.length > 1 || blocks[0]?.kind !== 'heading' || level <= path.at(-1)!.level) yield section();
      path = [...path.filter((outer) => outer.level < level), { level, text: plain(text) }];
      blocks = [];
    }
    if (block.text !== '---') blocks.push(block);
  }
  yield section();
}

/** A page's Markdown in chunks of at most `size` characters, cut at headings and then between blocks. */
export function toChunks(url: string, { markdown, anchors }: Rendered, size = DEFAULT_SIZE): Chunk[] {
  if (!Number.isInteger(size) || size < 1)
    throw new RangeError(`A chunk's size is a whole number of characters, 1 or more, and not ${String(size)}.`);
  const chunks: Chunk[] = [];
  const seen = new Map<string, number>();
  let passed = 0;
  for (const { headings, blocks } of sectionsOf(markdown)) {
    const pieces = blocks.flatMap((block): Piece[] =>
      block.text.length <= size ? [block] : cutBlock(block, size).map((text) => ({ ...block, text, glue: '\n\n' })),
    );
    for (const { text, line } of pack(pieces, size)) {
      while ((anchors[passed]?.line ?? Infinity) <= line) passed++;
      const anchor = anchors[passed - 1];
      const repeats = seen.get(text) ?? 0;
      seen.set(text, repeats + 1);
      chunks.push({
        id: sha1(url, repeats, text).slice(0, 20),
        url: (anchor && URL.parse(`#${anchor.id}`, url)?.href) ?? url,
        headings: [...headings],
        markdown: text,
      });
    }
  }
  return chunks;
}
