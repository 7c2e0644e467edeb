import type { Node } from './tree.ts';

/** Whether an element's text is a program's and not the reader's. */
export const isCode = (name: string): boolean => name === 'script' || name === 'style';

const BREAKS = /^(?:br|p|div|li|dt|dd|tr|td|th|h[1-6])$/;

export const squeeze = (text: string): string => text.replace(/\s+/g, ' ').trim();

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
    }
    if (ends.has(row)) text += ' ';
  }
  return squeeze(text);
}
