import type { Node } from './tree.ts';

/** Whether an element's text is a program's and not the reader's. */
export const isCode = (name: string): boolean => name === 'script' || name === 'style';

const BREAKS = /^(?:br|p|div|li|dt|dd|tr|td|th|h[1-6])$/;

export const squeeze = (text: string): string => text.replace(/\s+/g, ' ').trim();

/** Stands for a moment where small digits begin. No parsed text has it. */
export const SMALL = '\0';
const CURRENCY = '(?:\\p{Sc}|\\b(?:EUR|USD|GBP|CHF|PLN|zł|Kč|kr|lei))';
const CENTS = new RegExp(
  `(${CURRENCY}\\s?)?(?<![\\d.,])(\\d[\\d., \\u00a0\\u202f]{0,12}(?<=\\d))${SMALL}(\\d\\d)(?!\\d)(?=(\\s?${CURRENCY})?)`,
  'gu',
);

/** Whether an element may show a price's cents, with nothing but its size to part them from the rest. */
export function isSmall({ table }: Node['tree'], row: number): boolean {
  if (table.previous(row) < 0 || table.last(row) !== row + 1 || table.type(row + 1).kind !== 'text') return false;
  if (!/^\d\d(?!\d)/.test(table.value(row + 1))) return false;
  return (
    /^(?:sup|small)$/.test(table.type(row).name) ||
    /cent(?!er)|frac|decimal/i.test(table.tag(row).attributes.class ?? '')
  );
}

/** `$12<sup>99</sup>` is 12.99, and not 1299. */
export function withPoints(text: string): string {
  if (!text.includes(SMALL)) return text;
  return text
    .replace(CENTS, (whole, sign: string | undefined, units: string, cents: string, after?: string) =>
      (sign ?? after) && !/[.,]\d\d?$/.test(units)
        ? `${sign ?? ''}${units}${units.includes('.') ? ',' : '.'}${cents}`
        : whole,
    )
    .replaceAll(SMALL, '');
}

/** A match's text on one line, without the scripts and styles in it. Hidden text counts, as it does for a selector. */
export function fieldText(match: Node | string): string {
  if (typeof match === 'string') return squeeze(match);
  if (match.kind !== 'element') return squeeze(match.text);
  const { table } = match.tree;
  const ends = new Set<number>();
  let text = '';
  for (let row = match.order + 1, { last } = match; row <= last; row++) {
    const { kind, name } = table.type(row);
    if (kind === 'text') text += table.value(row);
    else if (kind === 'element' && isCode(name)) row = table.last(row);
    else if (kind === 'element' && BREAKS.test(name)) {
      text += ' ';
      ends.add(table.last(row));
    } else if (kind === 'element' && isSmall(match.tree, row)) text += SMALL;
    if (ends.has(row)) text += ' ';
  }
  return squeeze(withPoints(text));
}
