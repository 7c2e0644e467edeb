// Cuts Markdown. It works from the text alone, so stored pages can be cut to any size later.
import { sha1 } from '../../base/hash.ts';
import type { Rendered } from './markdown.ts';

/** A part of a page, for a search index. */
export interface Chunk {
  /** Made from the page's URL and the chunk's own headings and text, so an edit elsewhere leaves it as it is. */
  id: string;
  /** The page's URL, with the nearest anchor at or before the chunk. */
  url: string;
  /** The headings that it lies under, the outermost first. */
  headings: string[];
  markdown: string;
}

export interface ChunkOptions {
  /** The most that a chunk may measure. Defaults to 2,000. */
  readonly size?: number;
  /** A section that measures less is joined to a neighbour that has room. Defaults to a twentieth of `size`. */
  readonly minSize?: number;
  /** How much of the prose before it a chunk repeats, where a section is cut. It counts towards `size`. Defaults to 0. */
  readonly overlap?: number;
  /** Measures a text, as in tokens. Defaults to its length in characters. */
  readonly measure?: (text: string) => number;
}

type Fits = (text: string) => boolean;

interface Heading {
  readonly level: number;
  readonly text: string;
  readonly markdown: string;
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

interface Part extends Piece {
  readonly path: readonly Heading[];
  /** How many of its path's headings, from the outermost, are not in its text. */
  readonly unsaid: number;
}

const CONTAINERS = /^(?:[ >]|[-*] |\d+[.)] )*/;
const HEADING = /^(#{1,6}) (.*)/s;
const ITEM = /[-*.)] /;
const DEFAULT_SIZE = 2000;

const closes = (line: string, fence: string): boolean => line.startsWith(fence) && /^(?:`+|~+)\s*$/.test(line);

/** The blocks at any depth. Each item of a list is one. */
function* blocksOf(markdown: string): Generator<Block> {
  const lines = markdown.split('\n');
  const prefixAt = (at: number): string => CONTAINERS.exec(lines[at]!)![0];
  const bodyAt = (at: number): string => lines[at]!.slice(prefixAt(at).length);
  const endsBlock = (at: number): boolean =>
    bodyAt(at) === '' || ITEM.test(prefixAt(at)) || HEADING.test(lines[at]!) || /^(?:```[^`]*$|~~~)/.test(bodyAt(at));
  let glue = '\n';
  for (let line = 0, end = 1; line < lines.length; line = end++) {
    const body = bodyAt(line);
    if (body === '') {
      glue += `${lines[line]}\n`;
      continue;
    }
    const fence = /^(?:`{3,}(?=[^`]*$)|~{3,})/.exec(body)?.[0];
    const kind = fence ? 'code' : HEADING.test(lines[line]!) ? 'heading' : body.startsWith('| ') ? 'table' : 'text';
    if (fence) while (end < lines.length && !closes(bodyAt(end++), fence));
    else if (kind !== 'heading') while (end < lines.length && !endsBlock(end)) end++;
    yield { kind, line, glue, text: lines.slice(line, end).join('\n') };
    glue = '\n';
  }
}

/** The greatest length up to `most` that passes a test which all smaller ones pass too. */
function longest(most: number, passes: (length: number) => boolean): number {
  let [low, high] = [0, 64];
  while (high <= most && passes(high)) [low, high] = [high, 2 * high];
  for (high = Math.min(high, most + 1); high - low > 1;) {
    const middle = (low + high) >> 1;
    if (passes(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** Cuts text at the last sentence's end that fits, or else at a line's, a word's or a character's. */
function cutText(text: string, fits: Fits): string[] {
  const parts: string[] = [];
  for (let start = 0; start < text.length;) {
    const size = longest(text.length - start, (length) => fits(text.slice(start, start + length))) || 1;
    const window = text.slice(start, start + size + 1);
    const ends = [/^[^]+(?:[.!?](?=\s)|[。！？](?=[^]))/, /^[^]+(?=\n)/, /^[^]+(?=\s)/];
    const lengths = window.length === size ? [size] : ends.map((end) => end.exec(window)?.[0].length ?? 0);
    // A part of a word can be more tokens than the whole.
    const length = lengths.find((found) => found > size / 3 && fits(window.slice(0, found).trimEnd()));
    // A backslash stays with what it escapes, and half of a character with its other half.
    const end = start + (length ?? size - Number(size > 1 && /[\\\ud800-\udbff]/.test(window[size - 1]!)));
    parts.push(text.slice(start, end).trimEnd());
    for (start = end; /\s/.test(text[start] ?? '');) start++;
  }
  return parts.filter(Boolean);
}

/** Groups whole lines, with `head` and `tail` around each group where a line leaves room for them. */
function cutLines(lines: readonly string[], head: string, tail: string, fits: Fits): string[] {
  const fitsWithin: Fits = (text) => fits(head + text + tail);
  const parts: string[] = [];
  let group: string | undefined;
  const flush = (): void => {
    if (group !== undefined) parts.push(head + group + tail);
    group = undefined;
  };
  for (const line of lines) {
    if (group !== undefined && !fitsWithin(`${group}\n${line}`)) flush();
    if (group !== undefined) group += `\n${line}`;
    else if (fitsWithin(line)) group = line;
    else if (tail === '' || !fitsWithin('x')) for (const part of cutText(line, fits)) parts.push(part);
    else for (const part of cutText(line, fitsWithin)) parts.push(head + part + tail);
  }
  flush();
  return parts;
}

/** A block that is too large, in parts that each stand alone: code is fenced again, and a table has its header again. */
function cutBlock({ kind, text }: Block, fits: Fits): string[] {
  if (kind !== 'code' && kind !== 'table') return cutText(text, fits);
  const indent = CONTAINERS.exec(text)![0].length;
  const lines = text.split('\n').map((line) => line.slice(indent));
  if (kind === 'code') {
    // A file of Markdown may end within its code.
    const fence = /^(?:`+|~+)/.exec(lines[0]!)![0];
    return cutLines(
      lines.slice(1, lines.at(-1)!.startsWith(fence) ? -1 : undefined),
      `${lines[0]}\n`,
      `\n${fence}`,
      fits,
    );
  }
  const head = `${lines[0]}\n${lines[1]}\n`;
  const rows = lines.slice(2);
  return rows.some((row) => fits(head + row)) ? cutLines(rows, head, '', fits) : cutLines(lines, '', '', fits);
}

/**
 * Joins the neighbours that `join` accepts. Filling each chunk from the top would let one new sentence move every later
 * cut, so the joints are tried in an order that only their own text decides.
 */
function pack<P extends Piece>(pieces: readonly P[], join: (left: P, right: P) => P | undefined): P[] {
  const joints = pieces
    .map(({ text }, at) => ({ at, rank: /^#{1,6} .*$/.test(pieces[at - 1]?.text ?? '') ? '' : sha1(text) }))
    .slice(1)
    .sort((a, b) => (a.rank === b.rank ? 0 : a.rank < b.rank ? -1 : 1));
  const groups: (P | undefined)[] = [...pieces];
  // For the piece at either end of a group, the piece at its other end.
  const otherEnd = pieces.map((_, at) => at);
  for (const { at } of joints) {
    const [first, last] = [otherEnd[at - 1]!, otherEnd[at]!];
    const joined = join(groups[first]!, groups[at]!);
    if (!joined) continue;
    groups[first] = joined;
    groups[at] = undefined;
    [otherEnd[first], otherEnd[last]] = [last, first];
  }
  return groups.filter((group) => group !== undefined);
}

/** Parts of two sections as one, under the headings that they share. Their other headings go into the text. */
function joinSections(left: Part, right: Part): Part {
  const path = left.path.filter((heading, at) => heading === right.path[at]);
  const whole = (part: Part): string[] => [
    ...part.path.slice(path.length, part.unsaid).map(({ markdown }) => markdown),
    part.text,
  ];
  return {
    ...left,
    path,
    unsaid: Math.min(left.unsaid, path.length),
    text: [...whole(left), ...whole(right)].join('\n\n'),
  };
}

/** The last sentences or words of a text that fit. Code and tables would not stand alone, so they are not repeated. */
function endOf(text: string, fits: Fits): string {
  const blocks = [...blocksOf(text)];
  const prose = blocks.slice(blocks.findLastIndex(({ kind }) => kind !== 'text') + 1);
  const all = prose.map((block, at) => (at > 0 ? block.glue : '') + block.text).join('');
  const size = longest(all.length, (length) => fits(all.slice(-length)));
  if (size === all.length) return all;
  const window = all.slice(-size - 1);
  const start =
    /[.!?]\s+(?=\S)|[。！？](?=\S)|\n+/.exec(window) ?? /\s+/.exec(window) ?? /^.[\udc00-\udfff]?/.exec(window)!;
  const end = window.slice(start.index + start[0].length);
  return fits(end) ? end : '';
}

/** A heading's words, without the Markdown around them. */
function plain(markdown: string): string {
  const markup = /\\(.)|(`+) ?(.+?) ?\2(?!`)|\]\((?:\\.|[^\\)])*\)|!?\[|\*+|~~/g;
  return markdown.replace(markup, (_, escaped?: string, __?: string, code?: string) => escaped ?? code ?? '').trim();
}

function* sectionsOf(markdown: string): Generator<{ path: Heading[]; blocks: Block[] }> {
  let path: Heading[] = [];
  let blocks: Block[] = [];
  const section = () => ({ path, blocks });
  for (const block of blocksOf(markdown)) {
    if (block.kind === 'heading') {
      const [, { length: level }, text] = HEADING.exec(block.text) as unknown as [string, string, string];
      // A heading with nothing of its own is in the path of those below it, and needs no chunk.
      if (blocks.length > 1 || blocks[0]?.kind !== 'heading' || level <= path.at(-1)!.level) yield section();
      path = [...path.filter((outer) => outer.level < level), { level, text: plain(text), markdown: block.text }];
      blocks = [];
    }
    if (block.text !== '---') blocks.push(block);
  }
  yield section();
}

function checked(options: ChunkOptions): Required<ChunkOptions> {
  const { size = DEFAULT_SIZE, overlap = 0, minSize = size / 20, measure } = options;
  if (!Number.isInteger(size) || size < 1)
    throw new RangeError(`A chunk's size is a whole number, 1 or more, and not ${String(size)}.`);
  if (!(overlap >= 0 && overlap <= size / 2))
    throw new RangeError(`A chunk's overlap is from 0 to half of its size, ${size}, and not ${String(overlap)}.`);
  const measured = (text: string): number => {
    const found = measure ? measure(text) : text.length;
    if (Number.isFinite(found)) return found;
    throw new TypeError('The "measure" of chunks must return a number, and at once.');
  };
  return { size, overlap, minSize, measure: measured };
}

/** A page's Markdown in chunks, cut at headings and then between blocks. */
export function toChunks(url: string, { markdown, anchors }: Rendered, options: ChunkOptions = {}): Chunk[] {
  const { size, overlap, minSize, measure } = checked(options);
  const fits: Fits = (text) => measure(text) <= size;
  const leavesRoom: Fits = (text) => measure(text) <= size - overlap;
  const parts = [...sectionsOf(markdown)].flatMap(({ path, blocks }) => {
    const pieces = blocks.flatMap((block): Piece[] => {
      const test = block.kind === 'text' ? leavesRoom : fits;
      return test(block.text) ? [block] : cutBlock(block, test).map((text) => ({ ...block, text, glue: '\n\n' }));
    });
    const packed = pack(pieces, (left, right) => {
      const text = left.text + right.glue + right.text;
      return leavesRoom(text) ? { ...left, text } : undefined;
    });
    return packed.map((piece, at): Part => {
      const isRoomFor: Fits = (end) => measure(end) <= overlap && fits(`${end}\n\n${piece.text}`);
      const end = overlap > 0 && at > 0 ? endOf(packed[at - 1]!.text, isRoomFor) : '';
      const unsaid = Math.max(0, path.length - Number(at === 0));
      return { ...piece, path, unsaid, text: end ? `${end}\n\n${piece.text}` : piece.text };
    });
  });
  const joined = pack(parts, (left, right) => {
    if (left.path === right.path || Math.min(measure(left.text), measure(right.text)) >= minSize) return undefined;
    const both = joinSections(left, right);
    return fits(both.text) ? both : undefined;
  });
  const seen = new Map<string, number>();
  let passed = 0;
  return joined.map(({ text, line, path }) => {
    while ((anchors[passed]?.line ?? Infinity) <= line) passed++;
    // A URL has room for one fragment, and an app's route is the one that finds the page.
    const anchor = url.includes('#') ? undefined : anchors[passed - 1];
    const headings = path.map((heading) => heading.text);
    const content = JSON.stringify([headings, text]);
    const repeats = seen.get(content) ?? 0;
    seen.set(content, repeats + 1);
    return {
      id: sha1(url, repeats, content).slice(0, 20),
      url: (anchor && URL.parse(`#${anchor.id}`, url)?.href) ?? url,
      headings,
      markdown: text,
    };
  });
}
