import { isXPath } from '../../content/select/fields.ts';
import { literal } from '../output/literal.ts';

/** A field's selector where it stands in a spider's source. */
export interface Place {
  readonly query: string;
  readonly start: number;
  readonly end: number;
  /** Whether it is given to `css` or `xpath`, whose name the place then includes. */
  readonly isCall: boolean;
}

const STRING = String.raw`'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|\x60[^\x60\\$\n]*\x60`;

/** A guess by the field's name. An edit counts only once the edited spider has given the old values. */
export function placeOf(source: string, field: string): Place | undefined {
  if (!/^\w+$/.test(field)) return undefined;
  const named = String.raw`(?<![\w.$])['"]?${field}['"]?\s*`;
  const call = String.raw`${named}[:=]\s*(?:(?!,\s*\w+:)[^\n;])*?\s*\.(?<place>(?:css|xpath)\(\s*(?<text>${STRING}))`;
  const code = source.replace(/^\s*\/\/.*/gm, (comment) => ' '.repeat(comment.length));
  // Only inside what `extract` is given, since a spider has a `name` too, and an item a `key`.
  const openings = Array.from(code.matchAll(/\.extract\(\s*(?:[\w$]+\.)*([\w$]*)/g), ([, name]) =>
    name ? String.raw`(?<![\w$])${name.replaceAll('$', '\\$')}\s*(?::[^=\n]*)?[=:]` : String.raw`\.extract\(`,
  );
  const property = String.raw`\s*\{(?:${STRING}|[^'"\x60}])*?${named}:\s*(?:\[\s*)?(?<place>(?<text>${STRING}))(?=\s*[,\]}])`;
  const patterns = [call, ...openings.map((opening) => opening + property)];
  const match = patterns.map((pattern) => new RegExp(pattern, 'd').exec(code)).find(Boolean);
  if (!match) return undefined;
  const [start, end] = match.indices!.groups!.place!;
  const { text, place } = match.groups!;
  return { query: text!.slice(1, -1).replace(/\\(.)/g, '$1'), start, end, isCall: text !== place };
}

/** `extract` gives an element's text, where `css` and `xpath` give its markup unless they are asked for the text. */
export function suited(query: string, place: Place | undefined): string {
  const wantsText = place?.isCall && /::(?:text|attr)|text\(\)|\/@|^\s*[a-z-]+\(/.test(place.query);
  if (!wantsText || /::(?:text|attr)|\/@[\w-]+$|^[a-z-]+\(/.test(query)) return query;
  return isXPath(query) ? `normalize-space(${query})` : `${query}::text`;
}

export function edited(source: string, edits: readonly { place: Place; query: string }[]): string {
  return edits
    .toSorted((a, b) => b.place.start - a.place.start)
    .reduce((text, { place: { start, end, isCall }, query }) => {
      const call = isCall ? `${isXPath(query) ? 'xpath' : 'css'}(` : '';
      return text.slice(0, start) + call + literal(query) + text.slice(end);
    }, source);
}
