import { scaleAt } from './scales.ts';

export interface NumberOptions {
  /** Such as `de` or `en-IN`. It settles what the text leaves open: whether `1,234` is over a thousand, and whose `$` is meant. */
  readonly locale?: string;
}

export interface Price {
  amount: number;
  /** The ISO 4217 code. Null if the text names none, or has a sign that several currencies share. */
  currency: string | null;
}

/** Digits with their separators. A space separates only before a group of three, so `2 for 10` stays two numbers. */
const NUMBER = /(?:\d{1,3}(?: \d{3}(?!\d))+|\d+|(?<![\p{L}.])(?=\.\d)|(?<=^|[ \p{Sc}])(?=,\d\d?(?!\d)))(?:[.,']\d+)*/gu;
const GROUPED = /^[1-9]\d{0,2}(?:(?:_\d{3})+|(?:_\d\d)+_\d{3})$/;
/** Longer text is not one number or price, and is refused unread. */
const MAX_LENGTH = 1000;

/** Digits of any script as ASCII, and one spelling of each separator and of the minus sign. */
export function withPlainDigits(text: string): string {
  return text
    .replace(/[\uff01-\uff5e\uffe0-\uffe6]/g, (wide) => wide.normalize('NFKC'))
    .replace(/(?![0-9])\p{Nd}/gu, (digit) => {
      // Each script's digits are a run of ten that begins with its zero.
      let zero = digit.codePointAt(0)!;
      while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--;
      return String((digit.codePointAt(0)! - zero) % 10);
    })
    .replace(/\p{Cf}/gu, '')
    .replace(/\s+/g, ' ')
    .replace(/[’‘ʼ٬]/g, "'")
    .replaceAll('٫', '.')
    .replace(/[−–—‒]/g, '-')
    .trim();
}

const decimalMarks = new Map<string, string>();

function decimalMarkOf(locale: string): string {
  if (!decimalMarks.has(locale))
    decimalMarks.set(locale, new Intl.NumberFormat(locale, { numberingSystem: 'latn' }).format(1.5)[1]!);
  return decimalMarks.get(locale)!;
}

/** `isDecimal` is asked about a lone separator before three digits, the one case that the digits do not settle. */
function readDigits(written: string, isDecimal: (mark: string) => boolean | undefined): string | undefined {
  const marks = written.replace(/\d/g, '');
  const last = marks.at(-1);
  if (last === undefined) return written;
  let hasFraction = (last === '.' || last === ',') && marks.indexOf(last) === marks.length - 1;
  if (hasFraction && /^[1-9]\d{0,2}[.,]\d{3}$/.test(written)) {
    const answer = isDecimal(last);
    if (answer === undefined) return undefined;
    hasFraction = answer;
  }
  const point = hasFraction ? written.lastIndexOf(last) : written.length;
  const whole = written.slice(0, point);
  const separators = new Set(whole.replace(/\d/g, ''));
  if (separators.size > 1 || (separators.size > 0 && !GROUPED.test(whole.replace(/\D/g, '_')))) return undefined;
  return `${whole.replace(/\D/g, '')}.${written.slice(point + 1)}0`;
}

interface Found {
  readonly written: string;
  readonly before: string;
  readonly after: string;
  readonly scale: number;
  /** The raised digits after it, with any sign: a power, cents or a footnote's mark. */
  readonly raised: string;
  /** The larger parts of a number that is written in several, as `1億2000万` is. */
  readonly larger?: Found;
}

const RAISED = /^[.,]?⁻?[⁰¹²³⁴-⁹]+/;
const raise = (digits: string): string => digits.replace(/[\d-]/g, (digit) => '⁰¹²³⁴⁵⁶⁷⁸⁹'[Number(digit)] ?? '⁻');

function plainText(text: string | null | undefined): string {
  if (!text || text.length > MAX_LENGTH) return '';
  return withPlainDigits(text)
    .replace(/\^\((\p{Sc} ?\d\d)\)/u, '$1')
    .replace(/(?<=\d)[₀-₉]{2}/, (low) => raise(low.normalize('NFKC')))
    .replace(/\^[({]?([.,]?-?\d+)[)}]?/g, (_, digits: string) => raise(digits));
}

function numbersIn(plain: string, locale: string | undefined): Found[] {
  const all: Found[] = [];
  for (const { 0: written, index } of plain.matchAll(NUMBER)) {
    const before = plain.slice(0, index);
    const raised = RAISED.exec(plain.slice(index + written.length))?.[0] ?? '';
    const rest = plain.slice(index + written.length + raised.length);
    const { power: scale, length } = scaleAt(before, rest, locale);
    const found = { written, before, after: rest.slice(length), scale, raised: raised.normalize('NFKC') };
    const last = all.at(-1);
    const goesOn = last && last.scale > scale && last.after.trimStart() === plain.slice(index);
    all.push(goesOn ? { ...found, before: last.before, larger: all.pop() } : found);
  }
  return all;
}

function amountOf(found: Found, isDecimal: (mark: string) => boolean | undefined): number | null {
  const { written, before, after, scale, larger } = found;
  const digits = readDigits(written, isDecimal);
  const base = larger ? amountOf({ ...larger, before: '' }, isDecimal) : 0;
  if (digits === undefined || base === null || Number.isNaN(scale)) return null;
  const hasMinus = /(?:^|[\s(:\p{Sc}])-(?:[A-Z]{0,3}\p{Sc} ?)?$|^- ?(?:\p{Sc} ?)?$/u.test(before);
  // Accounts write a loss in brackets.
  const isInBrackets = /^\p{Sc}? ?\( ?\p{Sc}? ?$/u.test(before) && /^ ?\p{Sc}? ?\)$/u.test(after);
  const isLoss = isInBrackets && /[\p{Sc}.]/u.test(before + written + after);
  const amount = base + Number(`${digits}e${scale}`);
  return amount > Number.MAX_SAFE_INTEGER ? null : (hasMinus || isLoss ? -amount : amount) || 0;
}

/** The one number in a text. Null if there is none, more than one, or one that could be read in two ways. */
export function parseNumber(text: string | null | undefined, { locale }: NumberOptions = {}): number | null {
  const mark = locale === undefined ? undefined : decimalMarkOf(locale);
  if (text && /^\s*[+-]?\d+(?:\.\d+)?e[+-]?\d\d?\s*$/i.test(text)) return Number(text);
  const isDecimal = (lone: string): boolean | undefined => (mark === undefined ? undefined : lone === mark);
  const all = numbersIn(plainText(text), locale);
  const [found, last] = [all[0], all.at(-1)];
  if (!found || !last) return null;
  if (!last.raised) return found === last ? amountOf(found, isDecimal) : null;
  // Raised digits are sure to be a power only on a ten that is no price.
  const power = Number(last.raised.replace('−', '-'));
  if (last.written !== '10' || !Number.isInteger(power) || signsAround(last).length > 0) return null;
  if (found === last) return amountOf({ ...last, written: '1', scale: power + last.scale }, isDecimal);
  const isFactor = all.length === 2 && /^ ?[×x·⋅*] ?10/.test(found.after);
  return isFactor ? amountOf({ ...found, scale: power + last.scale }, isDecimal) : null;
}

const pairs = (text: string): Map<string, string> =>
  new Map(text.split(/\s+/).map((pair) => pair.split('=') as [string, string]));

const SIGNS = pairs(`€=EUR euro=EUR euros=EUR Euro=EUR £=GBP ₹=INR ₽=RUB руб=RUB ₩=KRW 원=KRW ₺=TRY TL=TRY ₴=UAH грн=UAH
  ₪=ILS ₫=VND đ=VND ฿=THB ₱=PHP ₦=NGN ₸=KZT ₾=GEL zł=PLN Kč=CZK Ft=HUF lei=RON лв=BGN 円=JPY 元=CNY RMB=CNY Rp=IDR RM=MYR
  US$=USD U$S=USD R$=BRL C$=CAD CA$=CAD A$=AUD AU$=AUD NZ$=NZD HK$=HKD S$=SGD NT$=TWD MX$=MXN CN¥=CNY JP¥=JPY`);

/** Signs that several currencies share, and the currency that each means in a country. */
const SHARED_SIGNS = new Map([
  ['$', pairs('US=USD CA=CAD AU=AUD NZ=NZD MX=MXN AR=ARS CL=CLP CO=COP SG=SGD HK=HKD TW=TWD UY=UYU')],
  ['¥', pairs('JP=JPY CN=CNY')],
  ['kr', pairs('SE=SEK NO=NOK DK=DKK IS=ISK')],
  ['Rs', pairs('IN=INR PK=PKR LK=LKR NP=NPR')],
  ['Fr', pairs('CH=CHF LI=CHF')],
  ['R', pairs('ZA=ZAR')],
]);
const THREE_DECIMALS = /^(?:BHD|IQD|JOD|KWD|LYD|OMR|TND)$/;
let codes: Set<string> | undefined;

function isCurrency(sign: string | undefined): sign is string {
  if (sign === undefined) return false;
  codes ??= new Set(Intl.supportedValuesOf('currency'));
  return SIGNS.has(sign) || SHARED_SIGNS.has(sign) || codes.has(sign) || /^\p{Sc}$/u.test(sign);
}

/** The currency signs and codes on either side of a number. */
function signsAround({ before, after }: Found): string[] {
  const leading = /(?:([A-Z]{3}) ?)?(?<![A-Za-z])(U\$S|[A-Z]{0,2}\p{Sc}|\p{L}+)\.? ?[-(]?$/u.exec(before.slice(-20));
  const trailing = /^(?:[.,:]-+)? ?([円元원]|[A-Z]{0,2}\p{Sc}|\p{L}+)(?: ?([A-Z]{3})\b)?(?! ?\d)/u.exec(after);
  const touching = /\p{Sc}$/u.exec(before)?.[0] ?? /^\p{Sc}(?= )/u.exec(after)?.[0];
  return [leading?.[1], leading?.[2], touching, trailing?.[1], trailing?.[2]].filter(isCurrency);
}

function currencyOf(signs: readonly string[], locale: string | undefined): string | null {
  const region = locale === undefined ? '' : (new Intl.Locale(locale).maximize().region ?? '');
  const named = signs.map((sign) => SIGNS.get(sign) ?? (codes!.has(sign) ? sign : undefined)).find(Boolean);
  return named ?? SHARED_SIGNS.get(signs[0]!)?.get(region) ?? null;
}

const CENTS = String.raw`¢|(?:[Cc]ents?|centimes?|centavos?|ct|pence|gr|коп)(?!\p{L})\.?`;
const UNIT = String.raw`\p{Sc}|[Ee]uros?|dollars?|pounds?|zł|руб\.?`;
const WITH_CENTS = new RegExp(String.raw`(?<=\d) ?(${UNIT}) (?:and |et |und )?(\d\d?) ?(?:${CENTS})`, 'gu');
const IN_CENTS = new RegExp(String.raw`^(?: ?(?:${CENTS})|[pc](?![\p{L}\d]))`, 'u');

/** Puts cents that are raised, or that follow the currency, behind a decimal mark. */
function withCentsJoined(plain: string): string {
  const join = (whole: string, cents: string): string =>
    `${whole}${whole.includes('.') ? ',' : '.'}${cents.normalize('NFKC').padStart(2, '0')}`;
  return plain
    .replace(WITH_CENTS, (_, unit: string, cents: string) => `${unit}\0${cents.padStart(2, '0')}`)
    .replace(
      /(?<![\d.,])(\d+(?:[.,' ]\d{3})*)(?:( ?\p{Sc}|(?=[.,]? ?[⁰¹²³⁴-⁹]))[.,]? ?([⁰¹²³⁴-⁹]{2})(?![⁰¹²³⁴-⁹])|(\p{Sc}| ?€ ?|[^\d\0]{1,8}\0)(\d\d)(?![\d%]|[.,]\d| ?[%\p{Sc}]))/gu,
      (all, whole: string, sign?: string, raised?: string, unit?: string, cents?: string, ...rest: unknown[]) => {
        // In `2 € 50 g` and `2 €50 vouchers`, the two numbers are not one.
        const isApart = unit?.includes(' ') && /^ ?\p{L}/u.test(plain.slice((rest[0] as number) + all.length));
        return isApart ? all : `${join(whole, raised ?? cents!)}${(sign ?? unit!).replace('\0', '')}`;
      },
    );
}

/** The one price in a text. Null if there is none, if there are several, or if it could be read in two ways. */
export function parsePrice(text: string | null | undefined, { locale }: NumberOptions = {}): Price | null {
  const mark = locale === undefined ? undefined : decimalMarkOf(locale);
  const all = numbersIn(withCentsJoined(plainText(text)), locale);
  const isRange = all.some(
    ({ after }, at) => at + 1 < all.length && /^ ?\p{Sc}? ?(?:-|~|to) ?\p{Sc}? ?\d+(?![\d ]*%)/u.test(after),
  );
  // In `$24 99` the last digits may be cents that a style sheet raises, and in `42€5` they may be tenths.
  if (all.some(({ written, after }) => !/[.,]\d\d?$/.test(written) && /^(?: \d\d$|\p{Sc}\d(?![\d.,]))/u.test(after)))
    return null;
  const amounts = all.filter(({ after }) => !/^ ?%/.test(after));
  const priced = amounts.filter((found) => signsAround(found).length > 0 || /^ ?(?:¢|cents?\b)/.test(found.after));
  const candidates = priced.length > 0 ? priced : amounts;
  const prices = candidates.map((found) => {
    // A raised digit is a footnote's mark, unless it could be a power, or the tenth of a cent in the price of fuel.
    if (found.raised && (found.written === '10' || found.raised === '9' || found.raised.length > 2)) return null;
    const signs = signsAround(found).filter((sign) => sign !== '¢');
    const cents = signs.length > 0 ? undefined : IN_CENTS.exec(found.after)?.[0].trim();
    const currency = currencyOf(cents ? [cents[0] === 'p' ? '£' : '$'] : signs, locale);
    const amount = amountOf(cents ? { ...found, scale: -2 } : found, (lone) => {
      if (mark !== undefined) return lone === mark;
      if (signs.length === 0 || found.scale > 0 || THREE_DECIMALS.test(currency ?? '')) return undefined;
      // Money has two decimals, so three digits are thousands. Fuel is the exception: $3.499 and 1,859 € stay open.
      const isUsualDecimal =
        lone === '.' ? /^(?:\$|£|USD|GBP)$/.test(currency ?? signs[0]!) : /^ ?(?:€|EUR)/.test(found.after);
      return isUsualDecimal ? undefined : false;
    });
    return amount === null ? null : { amount, currency };
  });
  const [price = null] = prices;
  return !isRange && prices.every((other) => other?.amount === price?.amount) ? price : null;
}
