// Nearly every tag on the web is written in one plain way. A regular expression passes over such a tag as machine code
// from the first page on, where a tokenizer takes a step a character and is slow until V8 has optimised it.

export const SPACE = '[ \\t\\n\\r]';
export const NAME = '[a-z][a-z\\d-]*';
/** An unquoted value may not end in a slash, which would look like the end of a self-closing tag. */
export const VALUE = `"[^"]*"|'[^']*'|[^\\s"'>]*[^\\s"'>/](?=${SPACE}|>)`;
export const ATTRIBUTE = `${SPACE}+[\\w:-]+(?:=(?:${VALUE}))?`;
/** It bounds the memory that a match takes. */
export const MAX_ATTRIBUTES = 64;
const PLAIN_TAG = new RegExp(`<(?:/${NAME}|${NAME}(?:${ATTRIBUTE}){0,${MAX_ATTRIBUTES}}${SPACE}*/?)>`, 'iy');

const [BLANK, SLASH, EQUALS, GREATER] = [0x20, 0x2f, 0x3d, 0x3e];

/** The place after the plain tag that starts here, or 0 if none does. */
export function plainTagEnd(source: string, start: number): number {
  PLAIN_TAG.lastIndex = start;
  return PLAIN_TAG.test(source) ? PLAIN_TAG.lastIndex : 0;
}

/** Where a name within a plain tag ends. */
export function plainNameEnd(source: string, start: number): number {
  for (let at = start; ; at++) {
    const code = source.charCodeAt(at);
    if (code <= BLANK || code === GREATER || code === EQUALS || code === SLASH) return at;
  }
}
