// What DOCX, PPTX and XLSX files share: they are ZIP files of XML parts, which name each other through relationships.
import { posix } from 'node:path';
import type * as Fflate from 'fflate';
import { type Attributes, localName } from '../dom/markup.ts';
import { isoDate, languageTag } from '../extract/metadata.ts';
import { read } from '../parser/reader.ts';
import { inThread, Unreadable } from './thread.ts';

const MAX_XML_BYTES = 64 * 1024 * 1024;
const MAX_ELEMENTS = 2_000_000;
const MAX_DEPTH = 200;

/** Names have no prefix. `text` is the element's own. */
export class Element {
  readonly name: string;
  readonly attributes: Attributes;
  readonly children: Element[] = [];
  text = '';

  constructor(name: string, attributes: Attributes) {
    this.name = name;
    this.attributes = attributes;
  }

  /** An attribute under any prefix. `:id` is only one that has a prefix. */
  get(name: string): string | undefined {
    const ending = name[0] === ':' ? name : `:${name}`;
    for (const key in this.attributes) if (key === name || key.endsWith(ending)) return this.attributes[key];
    return undefined;
  }

  /** The first child of the first name, its first child of the second, and so on. */
  at(...path: string[]): Element | undefined {
    return path.reduce<Element | undefined>((from, name) => from?.children.find((child) => child.name === name), this);
  }

  /** The outermost elements of a name within it. */
  all(name: string): Element[] {
    return this.children.flatMap((child) => (child.name === name ? child : child.all(name)));
  }
}

export const escapeHtml = (text: string): string => text.replace(/[&<"]/g, (sign) => `&#${sign.charCodeAt(0)};`);
export const tooLarge = (what: string): Unreadable =>
  new Unreadable('document too large', `The file has over ${what}, which is the limit.`);

/** A job for the thread. No part is given more room than it declares, and pictures are not unpacked at all. */
function unzip(
  load: NodeJS.Require,
  { bytes, room }: { bytes: Uint8Array; room: number },
): Record<string, Uint8Array> | undefined {
  const parts = (load('#fflate') as typeof Fflate).unzipSync(bytes, {
    filter: ({ name, size, originalSize }) =>
      /\.(?:xml|rels)$/i.test(name) && (room -= Math.max(size, originalSize)) >= 0,
  });
  return room < 0 ? undefined : parts;
}

export class OfficeFile {
  readonly #parts: ReadonlyMap<string, Uint8Array>;
  /** A part can be named many times over, so each reading counts. */
  #bytesLeft = 2 * MAX_XML_BYTES;
  #elementsLeft = MAX_ELEMENTS;

  constructor(bytes: Uint8Array) {
    if (bytes[0] === 0xd0)
      throw new Unreadable(
        'encrypted document',
        'The file needs a password, or is in the binary format of Office 2003.',
      );
    const parts = inThread('document', unzip, { bytes: new Uint8Array(bytes), room: MAX_XML_BYTES });
    if (!parts) throw tooLarge(`${MAX_XML_BYTES >> 20} MB of XML`);
    this.#parts = new Map(Object.entries(parts).map(([name, part]) => [name.toLowerCase(), part]));
  }

  /** A part's outermost element, which is empty if there is no such part. What `take` accepts is not kept in it. */
  part(path = '', take?: (element: Element) => boolean): Element {
    const bytes = this.#parts.get(path.toLowerCase());
    const stack = [new Element('', {})];
    const marks: number[] = [];
    if (!bytes) return stack[0]!;
    if ((this.#bytesLeft -= bytes.length) < 0) throw tooLarge(`${MAX_XML_BYTES >> 20} MB of XML`);
    read(new TextDecoder().decode(bytes), true, {
      wantsText: true,
      open: (name, attributes) => {
        marks.push(this.#elementsLeft);
        if (--this.#elementsLeft < 0) throw tooLarge(`${MAX_ELEMENTS} elements`);
        if (stack.push(new Element(localName(name), attributes())) > MAX_DEPTH) throw tooLarge(`${MAX_DEPTH} levels`);
      },
      text: (text) => void (stack.at(-1)!.text += text),
      close: () => {
        const [element, mark] = [stack.pop()!, marks.pop()!];
        // A fallback repeats its sibling for older programs.
        if (element.name === 'Fallback' || take?.(element)) this.#elementsLeft = mark;
        else stack.at(-1)!.children.push(element);
      },
    });
    return stack[0]!.children[0] ?? stack[0]!;
  }

  /** What a part refers to: the path or URL under each id, and the first under each kind, such as `styles`. */
  links(path: string): Map<string | undefined, string> {
    const folder = posix.dirname(path);
    const links = new Map<string | undefined, string>();
    for (const { attributes } of this.part(posix.join(folder, '_rels', `${posix.basename(path)}.rels`)).children) {
      const { Id = '', Type = '', Target = '', TargetMode } = attributes;
      const target = TargetMode === 'External' ? Target : posix.resolve('/', folder, Target).slice(1);
      for (const name of [Id, posix.basename(Type)]) if (!links.has(name)) links.set(name, target);
    }
    return links;
  }

  get properties(): Record<'title' | 'author' | 'published' | 'language' | 'description', string | undefined> {
    const core = this.part(this.links('').get('core-properties'));
    const field = (name: string): string | undefined => core.at(name)?.text.trim() || undefined;
    return {
      title: field('title'),
      author: field('creator'),
      published: isoDate(field('created'), undefined),
      language: languageTag(field('language')),
      description: field('description') ?? field('subject'),
    };
  }
}

/** Paragraphs as HTML, where those with a `list` become the items of nested lists. */
export function withLists(blocks: readonly { html: string; list?: { level: number; number?: number } }[]): string {
  const open: string[] = [];
  let written = '';
  for (const { html, list } of [...blocks, { html: '' }]) {
    const [depth, tag] = [list ? Math.min(list.level, 8) + 1 : 0, list?.number === undefined ? 'ul' : 'ol'];
    while (open.length > depth || (depth > 0 && open.length === depth && open.at(-1) !== tag))
      written += `</li></${open.pop()}>`;
    if (list && open.length === depth) written += '</li><li>';
    for (; open.length < depth; open.push(tag)) written += `<${tag} start="${list!.number ?? 1}"><li>`;
    written += html;
  }
  return written;
}
