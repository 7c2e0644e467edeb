// Turns parts of a document's source into the names, text and attributes that they stand for.
import { decodeHTML, decodeHTMLAttribute, decodeXML } from 'entities/decode';
import { type Attributes, newAttributes, NO_ATTRIBUTES, RAW_TEXT_ELEMENTS } from './markup.ts';
import { listPlainAttributes, shortName } from './plain-tags.ts';

export function nameAt(source: string, start: number, end: number, isXml: boolean): string {
  return shortName(source, start, end) ?? (isXml ? source.slice(start, end) : source.slice(start, end).toLowerCase());
}

/** There are four offsets for each attribute: the start and end of its name, then of its value. */
export function attributesAt(source: string, offsets: readonly number[], isXml: boolean): Attributes {
  if (offsets.length === 0) return NO_ATTRIBUTES;
  const found = newAttributes();
  for (let i = 0; i < offsets.length; i += 4) {
    let value = source.slice(offsets[i + 2], offsets[i + 3]);
    if (isXml) value = value.replace(/[\t\n]/g, ' ');
    if (value.includes('&')) value = isXml ? decodeXML(value) : decodeHTMLAttribute(value);
    found[nameAt(source, offsets[i]!, offsets[i + 1]!, isXml)] ??= value;
  }
  return found;
}

/** The attributes of the plain HTML tag whose name ends here. */
export function plainAttributes(source: string, nameEnd: number): Attributes {
  return attributesAt(source, listPlainAttributes(source, nameEnd), false);
}

export function decodeHtmlText(text: string, parentName: string): string {
  return text.includes('&') && !RAW_TEXT_ELEMENTS.has(parentName) ? decodeHTML(text) : text;
}

export function decodeXmlText(text: string): string {
  return text.includes('&') ? decodeXML(text) : text;
}
