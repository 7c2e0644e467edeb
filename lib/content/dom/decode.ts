// Turns parts of a document's source into the names, text and attributes that they stand for.
import { decodeHTML, decodeHTMLAttribute } from 'entities/decode';
import { plainNameEnd } from './plain-tags.ts';
import { type Attributes, type Decode, newAttributes, NO_ATTRIBUTES, RAW_TEXT_ELEMENTS } from './markup.ts';

/** Any other part of a source, whether that is text or bytes, stands for itself. */
export const MAY_BE_ENCODED = /[&\x80-\xff]/;

const NAME_SLOTS = 4096;
const MAX_KEPT_NAME = 40;
/** Recent names as they were written and in lower case, each pair in the slot of its hash. */
const names = Array<string>(2 * NAME_SLOTS).fill('');

/** Whether this text stands at this place. For a few letters it is quicker than `startsWith`. */
export function standsAt(source: string, start: number, text: string): boolean {
  for (let i = 0; i < text.length; i++) if (source.charCodeAt(start + i) !== text.charCodeAt(i)) return false;
  return true;
}

/** A name in lower case. Pages use few, and to find one again saves cutting it out, lowering its case and hashing it. */
export function nameAt(source: string, start: number, end: number): string {
  const length = end - start;
  if (length > MAX_KEPT_NAME) return source.slice(start, end).toLowerCase();
  const hash = length * 961 + source.charCodeAt(start) * 131 + source.charCodeAt(start + (length >> 1)) * 31;
  const slot = 2 * ((hash + source.charCodeAt(end - 1)) % NAME_SLOTS);
  if (names[slot]!.length !== length || !standsAt(source, start, names[slot]!)) {
    const written = source.slice(start, end);
    const lower = (names[slot + 1] = interned(written.toLowerCase()));
    names[slot] = lower === written ? lower : interned(written);
  }
  return names[slot + 1]!;
}

/** V8 keeps one copy of each property name, and compares those by address. */
const interned = (text: string): string => Object.keys({ __proto__: null, [text]: true })[0]!;

function attributeValue(written: string, decode?: Decode): string {
  return MAY_BE_ENCODED.test(written) ? decodeHTMLAttribute(decode ? decode(written) : written) : written;
}

/** There are four offsets for each attribute: the start and end of its name, then of its value. */
export function attributesAt(source: string, offsets: readonly number[]): Attributes {
  const found = newAttributes();
  for (let i = 0; i < offsets.length; i += 4) {
    const value = attributeValue(source.slice(offsets[i + 2], offsets[i + 3]));
    found[nameAt(source, offsets[i]!, offsets[i + 1]!)] ??= value;
  }
  return found;
}

/** The attributes of the plain HTML tag whose name ends here, or `only` one of them. */
export function plainAttributes(source: string, nameEnd: number, decode?: Decode, only?: string): Attributes {
  if (source[nameEnd] === '>') return NO_ATTRIBUTES;
  const found = newAttributes();
  for (let at = nameEnd; ;) {
    while (source.charCodeAt(at) <= 0x20) at++;
    const start = at;
    at = plainNameEnd(source, start);
    if (at === start) return found;
    const name = nameAt(source, start, at);
    let from = at;
    let to = at;
    if (source[at] === '=') {
      const quote = source[++at]!;
      const isQuoted = quote === '"' || quote === "'";
      from = isQuoted ? at + 1 : at;
      if (isQuoted) at = source.indexOf(quote, from);
      else while (!' \t\n>'.includes(source[at]!)) at++;
      to = isQuoted ? at++ : at;
    }
    if (name === (only ?? name)) found[name] ??= attributeValue(source.slice(from, to), decode);
    if (name === only) return found;
  }
}

export function decodeHtmlText(text: string, parentName: string): string {
  return text.includes('&') && !RAW_TEXT_ELEMENTS.has(parentName) ? decodeHTML(text) : text;
}
