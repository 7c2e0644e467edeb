import { Parser } from 'htmlparser2';
import { RequestError } from '../spider/failure.ts';

/** libxml2's limit. It also bounds the parser's work for each tag. */
const MAX_DEPTH = 256;
const SLICE_LENGTH = 64 * 1024;

export interface XmlElement {
  /** As written, with any prefix. */
  readonly name: string;
  readonly attributes: Readonly<Record<string, string>>;
  readonly parent: XmlElement | undefined;
  /** 0 for the root. */
  readonly depth: number;
  /** Where its markup starts and ends in the document. */
  readonly start: number;
  end: number;
  /** Its own text, without that of its children. Kept only while it has none. */
  text: string | undefined;
}

export function localName(name: string): string {
  return name.slice(name.indexOf(':') + 1);
}

/**
 * Each element as it ends, so children come before their parent. No tree is built, and no entity of a DTD is expanded.
 * A document that was cut short throws once its whole elements have been given.
 */
export function* readXml(text: string): Generator<XmlElement> {
  let open: XmlElement | undefined;
  let ended: XmlElement[] = [];
  const parser: Parser = new Parser(
    {
      onopentag(name, attributes) {
        const depth = open ? open.depth + 1 : 0;
        if (depth > MAX_DEPTH) throw new RequestError('bad XML', `Elements are nested over ${MAX_DEPTH} deep.`);
        if (open) open.text = undefined;
        open = { name, attributes, parent: open, depth, start: parser.startIndex, end: 0, text: '' };
      },
      ontext(part) {
        if (open?.text !== undefined) open.text += part;
      },
      onclosetag() {
        // The parser's position is at the end of the name, which spaces may follow.
        open!.end = text.indexOf('>', parser.endIndex) + 1;
        ended.push(open!);
        open = open!.parent;
      },
    },
    { xmlMode: true },
  );
  for (let at = 0; at < text.length; at += SLICE_LENGTH) {
    parser.write(text.slice(at, at + SLICE_LENGTH));
    yield* ended;
    ended = [];
  }
  if (open) throw new RequestError('bad XML', `The document ends inside <${open.name}>. It may have been cut short.`);
}
