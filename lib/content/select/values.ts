import type { DateOptions, ParsedDate } from '../data/dates.ts';
import type { NumberOptions, Price } from '../data/numbers.ts';
import { contentTools } from '../on-demand/load.ts';

type Text = string | null | undefined;

/** The one number in a text. Null if there is none, more than one, or one that could be read in two ways. */
export function parseNumber(text: Text, options?: NumberOptions): number | null {
  return contentTools().parseNumber(text, options);
}

/** The one price in a text. Null if there is none, more than one, or one that could be read in two ways. */
export function parsePrice(text: Text, options?: NumberOptions): Price | null {
  return contentTools().parsePrice(text, options);
}

/** The moment that a text names. Null if it names none, or could mean more than one. A day alone means its start. */
export function parseDate(text: Text, options?: DateOptions): ParsedDate | null {
  return contentTools().parseDate(text, options);
}
