import { parseDate, parseNumber, parsePrice } from '../../content/select/values.ts';
import type { Response } from '../../spider/response/response.ts';
import { literal } from '../output/literal.ts';

export type Cell = string | number | Date | null;

/** A field's type, with how its text is read both here and in the spider that is written. */
export interface Kind {
  readonly schema: string;
  /** The export of `dragline` that the code calls. */
  readonly needs?: string;
  code(text: string): string;
  read(text: string, response: Response): Cell;
}

const TEXT: Kind = { schema: 'z.string()', code: (text) => text, read: (text) => text };
const LINK: Kind = {
  schema: 'z.url()',
  code: (text) => `${text} && response.urljoin(${text})`,
  read: (text, response) => response.urljoin(text),
};
/** Digits that name a thing, and count nothing. */
const IDENTIFIER =
  /(?:^|_)(?:id|sku|isbn|gtin|ean|upc|mpn|zip|postcode|code|phone|tel|ref|number|no|version|model|name|title)\d*(?:_|$)/;
const MONEY = /\p{Sc}/u;

function parsedKinds(locale: string | undefined): Record<'price' | 'number' | 'date', Kind> {
  const options = locale === undefined ? '' : `, { locale: ${literal(locale)} }`;
  const kind = (schema: string, needs: string, read: (text: string) => Cell, tail = ''): Kind => ({
    schema,
    needs,
    read,
    code: (text) => `${needs}(${text}${options})${tail}`,
  });
  return {
    price: kind('z.number()', 'parsePrice', (text) => parsePrice(text, { locale })?.amount ?? null, '?.amount ?? null'),
    number: kind('z.number()', 'parseNumber', (text) => parseNumber(text, { locale })),
    date: kind('z.date()', 'parseDate', (text) => parseDate(text, { locale })),
  };
}

/** The type that all of a field's texts have. `typed` is what the user gave for it. */
export function kindOf(
  name: string,
  query: string,
  texts: readonly string[],
  typed: string,
  page: Response,
  locale?: string,
): Kind {
  if (/(?:::attr\(|\/@)(?:href|[\w-]*src)\)?$/.test(query) || texts.every((text) => /^https?:\/\/\S+$/.test(text)))
    return LINK;
  const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toLowerCase();
  if (IDENTIFIER.test(words)) return TEXT;
  const { price, number, date } = parsedKinds(locale);
  const isRead = (kind: Kind, text: string): boolean => kind.read(text, page) !== null;
  // A sold-out product may show words in the place of its price.
  const numeric = texts.filter((text) => /\p{Nd}/u.test(text));
  const readsAll = (kind: Kind): boolean => numeric.length > 0 && numeric.every((text) => isRead(kind, text));
  const isPrice = (text: string): boolean =>
    text.length < 30 && (MONEY.test(text) || Boolean(parsePrice(text, { locale })?.currency));
  if (readsAll(price) && (/price|cost/.test(words) || texts.every(isPrice))) return price;
  const isNumber = (text: string): boolean => /^-?(?!0\d)\d[\d.,\s]{0,14}$/.test(text);
  if (readsAll(number) && isNumber(typed) && !texts.some((text) => /^0\d/.test(text))) return number;
  // A date with no year would be another one next year.
  return texts.every((text) => /\d{4}/.test(text) && isRead(date, text)) ? date : TEXT;
}
