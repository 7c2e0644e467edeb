// Turns parts of a document's source into the names, text and attributes that they stand for.
import { decodeHTML, decodeHTMLAttribute } from 'entities/decode';
import { listPlainAttributes, shortName } from './plain-tags.ts';
import { type Attributes, newAttributes, NO_ATTRIBUTES, RAW_TEXT_ELEMENTS } from './markup.ts';

export function nameAt(source: string, start: number, end: number): string {
  return shortName(source, start, end) ?? source.slice(start, end).toLowerCase();
}

/** There are four offsets for each attribute: the start and end of its name, then of its value. */
export function attributesAt(source: string, offsets: readonly number[]): Attributes {
  if (offsets.length === 0) return NO_ATTRIBUTES;
  const found = newAttributes();
  for (let i = 0; i < offsets.length; i += 4) {
    let value = source.slice(offsets[i + 2], offsets[i + 3]);
    if (value.includes('&')) value = decodeHTMLAttribute(value);
    found[nameAt(source, offsets[i]!, offsets[i + 1]!)] ??= value;
  }
  return found;
}

/** The attributes of the plain HTML tag whose name ends here. */
export function plainAttributes(source: string, nameEnd: number): Attributes {
  return attributesAt(source, listPlainAttributes(source, nameEnd));
}

export function decodeHtmlText(text: string, parentName: string): string {
  return text.includes('&') && !RAW_TEXT_ELEMENTS.has(parentName) ? decodeHTML(text) : text;
}
