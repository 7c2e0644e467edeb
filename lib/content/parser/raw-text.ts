import { RAW_TEXT_ELEMENTS } from '../dom/markup.ts';

const END_TAGS = new Map(
  [...RAW_TEXT_ELEMENTS, 'title', 'textarea'].map((name) => [name, new RegExp(`</${name}[ \\t\\n\\f\\r/>]`, 'gi')]),
);
const SCRIPT_MARK = /<!(?=--)|-->|<\/?script[ \t\n\f\r/>]/gi;

/** Whether all that follows this start tag, up to its end tag, is text. */
export function holdsOnlyText(name: string): boolean {
  return name.length > 2 && END_TAGS.has(name);
}

/** Within `<!--`, a script may write a whole script element, whose end tag does not end the outer one. */
function scriptEnd(source: string, from: number): number {
  let state: 'plain' | 'escaped' | 'inner script' = 'plain';
  SCRIPT_MARK.lastIndex = from;
  for (let match; (match = SCRIPT_MARK.exec(source));) {
    const [mark] = match;
    if (mark === '-->') state = 'plain';
    else if (mark === '<!') state = state === 'plain' ? 'escaped' : state;
    else if (mark[1] !== '/') state = state === 'escaped' ? 'inner script' : state;
    else if (state === 'inner script') state = 'escaped';
    else return match.index;
  }
  return source.length;
}

/** Where the text of such an element ends, by the HTML standard. */
export function rawTextEnd(source: string, name: string, from: number): number {
  // To search for one character is many times quicker than to search for a pattern.
  while ((from = source.indexOf('<', from)) >= 0 && source[from + 1] !== '/' && source[from + 1] !== '!') from++;
  if (from < 0 || name === 'plaintext') return source.length;
  if (name === 'script') return scriptEnd(source, from);
  const endTag = END_TAGS.get(name)!;
  endTag.lastIndex = from;
  return endTag.exec(source)?.index ?? source.length;
}
