// Elements that show something other than the text in them, run on as it is.
import type { Node } from '../dom/tree.ts';
import { firstBelow, oneLine } from './walk.ts';

const PLAIN = '0123456789+-−=()naeo';
const SHIFTED: Readonly<Record<string, string>> = { sup: '⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ⁿᵃᵉᵒ', sub: '₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₙₐₑₒ' };
/** Anything larger that is raised or lowered is small print. */
const [MAX_NODES, MAX_LENGTH] = [16, 24];
/** What means the same on the line: signs, a mark in brackets, decimals, a currency, and the end of an ordinal. */
const AS_IT_IS =
  /^(?:[^\p{L}\p{N}+−-]*|\[.*\]|[.,]\d+|[A-Z]{0,3}\p{Sc}|TM|SM|st|nd|rd|th|ST|ND|RD|TH|[èe]?res?|[èe]mes?|ers?|[ºª])$/u;

function shifted(element: Node): string | undefined {
  const { name, previous } = element;
  const whole = element.children
    .map((child) => (child.kind === 'comment' ? '' : (standInFor(child) ?? child.text)))
    .join('');
  const text = oneLine(whole);
  if (text.length > MAX_LENGTH || (name === 'sup' ? AS_IT_IS.test(text) : !/[\p{L}\p{N}]/u.test(text)))
    return undefined;
  const signs = text.split('').map((sign) => SHIFTED[name]![PLAIN.indexOf(sign)]);
  const mark = name === 'sup' ? '^' : '_';
  const shown = signs.every(Boolean)
    ? signs.join('')
    : /^[\p{L}\p{N}]+$/u.test(text)
      ? mark + text
      : `${mark}(${text})`;
  return (previous?.name === name || /^\s/.test(whole) ? ' ' : '') + shown + (/\s$/.test(whole) ? ' ' : '');
}

/** Cloudflare hides whatever looks like an address, under a key that changes with each answer. The key is the first byte. */
export function undisguised(hex: string): string | undefined {
  if (!/^(?:[\da-f]{2}){2,}$/i.test(hex)) return undefined;
  const bytes = Buffer.from(hex, 'hex');
  return Buffer.from(bytes.subarray(1).map((byte) => byte ^ bytes[0]!)).toString();
}

/** The text to write in place of a power, an index, an icon or a disguised address. */
export function standInFor(element: Node): string | undefined {
  const { name } = element;
  if (name === 'sup' || name === 'sub') {
    const isPlain =
      element.last - element.order <= MAX_NODES && !firstBelow(element, 'a') && !firstBelow(element, 'img');
    return isPlain ? shifted(element) : undefined;
  }
  // An icon that is all of a cell says what its title does, such as "Warning".
  if (name === 'i' && !element.firstChild && element.parent!.name === 'td') return element.attributes.title;
  const hex = name === 'a' || name === 'span' ? element.attributes['data-cfemail'] : undefined;
  return hex && undisguised(hex);
}

/** A mark that leads to a note. */
export interface NoteMark {
  readonly label: string;
  readonly href: string;
}

/** The mark that an element is: a raised link of a few characters, or one that says that it leads to a note. */
export function noteMarkOf(element: Node): NoteMark | undefined {
  const { name } = element;
  if ((name !== 'sup' && name !== 'a') || element.last - element.order > MAX_NODES) return undefined;
  const { attributes } = element;
  const href = (name === 'a' ? element : firstBelow(element, 'a'))?.attributes.href;
  if (href === undefined) return undefined;
  const isMark =
    name === 'sup' ||
    element.parent!.name === 'sup' ||
    (element.last > element.order && element.tree.nameAt(element.order + 1) === 'sup') ||
    (href.startsWith('#') && /noteref|footnote-ref/.test(`${attributes.role} ${attributes.class}`));
  const label = isMark ? /^\[?(\d{1,4}|[a-z])\]?$/.exec(element.text.trim())?.[1] : undefined;
  return label === undefined ? undefined : { label, href };
}
