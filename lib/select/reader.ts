import { decodeHTML, decodeHTMLAttribute, decodeXML } from 'entities/decode';
import { Tokenizer } from 'htmlparser2';
import { RequestError } from '../spider/failure.ts';
import { type Attributes, type MarkupHandler, newAttributes, NO_ATTRIBUTES, RAW_TEXT_ELEMENTS } from './markup.ts';
import { Nesting } from './nesting.ts';

const STEP_LENGTH = 64 * 1024;
const MAX_SHORT_NAMES = 2000;
const shortNames = new Map<number, string>();

/**
 * A name of up to six lower-case letters, as most are. Finding it by number saves cutting it out, lowering its case
 * and hashing it, which together cost a third as much as tokenizing.
 */
function shortName(source: string, start: number, end: number): string | undefined {
  if (end - start > 6) return undefined;
  let key = 0;
  for (let i = start; i < end; i++) {
    const letter = source.charCodeAt(i) - 0x60;
    if (letter < 1 || letter > 26) return undefined;
    key = (key << 5) | letter;
  }
  let name = shortNames.get(key);
  if (name === undefined && shortNames.size < MAX_SHORT_NAMES) shortNames.set(key, (name = source.slice(start, end)));
  return name;
}

function ignore(): void {}

/**
 * Reads HTML or XML into a handler, pausing after each step to give the name of the element that is open.
 * It drives htmlparser2's tokenizer itself: the library's parser cuts out every attribute and text whether or not it
 * is wanted, and shifts its whole stack at each tag.
 */
function* readInSteps(markup: string, isXml: boolean, handler: MarkupHandler, stepLength: number): Generator<string> {
  const source = markup.includes('\r') ? markup.replace(/\r\n?/g, '\n') : markup;
  const nesting = new Nesting(handler, !isXml);
  let tagName = '';
  /** Four offsets for each attribute of the current tag: the start and end of its name, then of its value. */
  const offsets: number[] = [];
  let used = 0;
  /** Text is held back until it ends, since a step may stop in the middle of a character reference. */
  let textStart = 0;
  let textEnd = 0;

  const nameAt = (start: number, end: number): string =>
    shortName(source, start, end) ?? (isXml ? source.slice(start, end) : source.slice(start, end).toLowerCase());

  function attributes(): Attributes {
    if (used === 0) return NO_ATTRIBUTES;
    const found = newAttributes();
    for (let i = 0; i < used; i += 4) {
      let value = source.slice(offsets[i + 2], offsets[i + 3]);
      if (isXml) value = value.replace(/[\t\n]/g, ' ');
      if (value.includes('&')) value = isXml ? decodeXML(value) : decodeHTMLAttribute(value);
      found[nameAt(offsets[i]!, offsets[i + 1]!)] ??= value;
    }
    return found;
  }

  function flushText(): void {
    if (textStart === textEnd) return;
    if (handler.wantsText || nesting.isOutsideBody) {
      const text = source.slice(textStart, textEnd);
      if (!text.includes('&')) nesting.text(text);
      else if (isXml) nesting.text(decodeXML(text));
      else nesting.text(RAW_TEXT_ELEMENTS.has(nesting.current) ? text : decodeHTML(text));
    }
    textStart = textEnd;
  }

  function comment(text: string): void {
    flushText();
    handler.comment?.(text);
  }

  const tokenizer = new Tokenizer(
    { xmlMode: isXml, decodeEntities: false, recognizeSelfClosing: true },
    {
      ontext(start, end) {
        if (start !== textEnd) {
          flushText();
          textStart = start;
        }
        textEnd = end;
      },
      onopentagname(start, end) {
        flushText();
        tagName = nameAt(start, end);
        used = 0;
      },
      onattribname(start, end) {
        offsets[used++] = start;
        offsets[used++] = end;
        offsets[used++] = 0;
        offsets[used++] = 0;
      },
      onattribdata(start, end) {
        offsets[used - 2] ||= start;
        offsets[used - 1] = end;
      },
      onopentagend: () => nesting.start(tagName, attributes, false),
      onselfclosingtag: () => nesting.start(tagName, attributes, true),
      onclosetag(start, end) {
        flushText();
        nesting.end(nameAt(start, end));
      },
      oncomment: (start, end, trailing) => comment(source.slice(start, end - trailing)),
      oncdata(start, end, trailing) {
        const text = source.slice(start, end - trailing);
        if (!isXml && !nesting.isForeign) return comment(`[CDATA[${text}]]`);
        flushText();
        if (text) nesting.text(text);
      },
      onprocessinginstruction(start, end) {
        flushText();
        const [, target = '', text = ''] = /^(\S*)\s*(.*)/s.exec(source.slice(start, end))!;
        if (target !== 'xml') handler.instruction?.(target, text);
      },
      onend() {
        flushText();
        nesting.finish();
      },
      isInForeignContext: () => nesting.isForeign,
      onattribend: ignore,
      onattribentity: ignore,
      ondeclaration: ignore,
      ontextentity: ignore,
    },
  );
  for (let start = 0; start < source.length; start += stepLength) {
    tokenizer.write(source.slice(start, start + stepLength));
    yield nesting.current;
  }
  tokenizer.end();
}

/** Reads the whole of a document into a handler. */
export function read(markup: string, isXml: boolean, handler: MarkupHandler): void {
  const steps = readInSteps(markup, isXml, handler, markup.length);
  while (!steps.next().done);
}

/** Reads XML a part at a time, so that a caller can stream. A document that was cut short throws at its end. */
export function* streamXml(xml: string, handler: MarkupHandler): Generator<void> {
  let open = '';
  for (open of readInSteps(xml, true, handler, STEP_LENGTH)) yield;
  if (open)
    throw new RequestError('truncated xml', `The XML ends inside <${open.slice(0, 50)}>. It may have been cut short.`);
}
