// Reads a date that is written out, with the month names and the order of fields that `Intl` knows for a locale.
import { Cache } from '../../base/collections.ts';
import { withPlainDigits } from './numbers.ts';

/** A date as it was written. */
export interface WrittenDate {
  /** `YYYY-MM-DD`. */
  readonly day: string;
  /** `HH:MM:SS`, with any fraction. */
  readonly time?: string;
  /** `Z` or such as `+01:00`. */
  readonly offset?: string;
  /** Set if the text names a zone by letters that stand for several, such as CST. */
  readonly hasUnclearZone?: boolean;
}

interface Conventions {
  /** By name, long or short. */
  readonly months: ReadonlyMap<string, number>;
  /** Such as `dmy`. */
  readonly order: string;
}

/** Two numbers, or eight digits in a row. Most text that is tried has neither. */
const DAY_AND_YEAR = /\p{Nd}(?:\P{Nd}+\p{Nd}|\p{Nd}{7})/u;
const ISO = /(?<!\d)(\d{4})-(\d\d)-(\d\d)t(?=\d)/;
const TIME =
  /(?<![\d+])(?:(上午|下午|午前|午後|오전|오후) ?)?(\d\d?)(?:(?::|h| ?[時时시] ?|\.(?=\d\d ?(?:uhr|[ap]\.?m)))(\d\d)(?:[分분]|:(\d\d)(\.\d+)?)?|(?= ?(?:[ap]\.?m\b|uhr)))(?: ?([ap])\.? ?m\b\.?| ?uhr)?/;
const ZONE = /^ ?\(?(?:(?:gmt|utc)? ?([+-])(\d\d?):?(\d\d)?(?![\d./-])|([a-z]{1,4})\b)/;
const HOURS_AHEAD = new Map(
  Object.entries({ z: 0, utc: 0, gmt: 0, ut: 0, wet: 0, west: 1, bst: 1, cet: 1, mez: 1, cest: 2, mesz: 2, eet: 2 })
    .concat(Object.entries({ eest: 3, msk: 3, hkt: 8, sgt: 8, jst: 9, kst: 9, aest: 10, aedt: 11, nzst: 12, nzdt: 13 }))
    .concat(Object.entries({ edt: -4, est: -5, cdt: -5, mdt: -6, mst: -7, pdt: -7, pst: -8 })),
);
const UNCLEAR_ZONES = /^(?:cst|ist|ast|et|ct|mt|pt)$/;
/** Longer text is not one date, and is refused unread. */
export const MAX_DATE_LENGTH = 300;

const fold = (text: string): string =>
  text
    .toLowerCase()
    .normalize('NFD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC');
const wordsIn = (text: string): string[] => text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
const two = (number: number | string): string => String(number).padStart(2, '0');

const known = new Cache<Conventions>(100);

function conventionsOf(locale: string): Conventions {
  let conventions = known.get(locale);
  if (conventions) return conventions;
  const format = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat(locale, { ...options, timeZone: 'UTC', calendar: 'gregory' });
  const months = new Map<string, number>();
  // Many languages decline a month's name when a day goes with it.
  for (const options of [
    { month: 'long' },
    { month: 'long', day: 'numeric' },
    { month: 'short', day: 'numeric' },
  ] as const) {
    const formatter = format(options);
    for (let month = 1; month <= 12; month++) {
      const name = formatter.formatToParts(Date.UTC(2001, month - 1, 15)).find(({ type }) => type === 'month')!.value;
      const [word] = wordsIn(fold(name).replaceAll('.', '')).sort((a, b) => b.length - a.length);
      if (word && !/\d/.test(name)) months.set(word, month);
    }
  }
  const fields = format({}).formatToParts(0);
  const order = fields.map(({ type }) => (/^(?:day|month|year)$/.test(type) ? type[0] : '')).join('');
  known.set(locale, (conventions = { months, order }));
  return conventions;
}

function monthNamed(word: string, locale: string): number | undefined {
  const { months } = conventionsOf(locale);
  if (months.has(word) || word.length < 3) return months.get(word);
  const begun = new Set([...months].filter(([name]) => name.startsWith(word)).map(([, month]) => month));
  return begun.size === 1 ? [...begun][0] : undefined;
}

function dayOf(year: string, month: number | string, day: string): string | undefined {
  if ((year.length !== 4 && year.length !== 2) || day.length > 2) return undefined;
  // POSIX's rule for a year of two digits.
  const text = `${year.length === 4 ? '' : Number(year) < 69 ? '20' : '19'}${year}-${two(month)}-${two(day)}`;
  const time = Date.parse(`${text}T00:00:00Z`);
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(text) ? text : undefined;
}

function numericDay(
  [a, b, c]: readonly [string, string, string],
  hasDots: boolean,
  locale?: string,
): string | undefined {
  if (a.length === 4) return dayOf(a, b, c);
  const readings: Record<string, string | undefined> = {
    dmy: dayOf(c, b, a),
    mdy: dayOf(c, a, b),
    ymd: dayOf(a, b, c),
  };
  const order = locale === undefined ? '' : conventionsOf(locale).order;
  // No country that writes dots puts the month first.
  const usual = readings[hasDots && order !== 'ymd' && (order !== '' || c.length === 4) ? 'dmy' : order];
  const possible = new Set([readings.dmy, readings.mdy, hasDots || order ? undefined : readings.ymd].filter(Boolean));
  return usual ?? (possible.size === 1 ? [...possible][0] : undefined);
}

function findDay(text: string, locale: string | undefined): string | undefined {
  const numeric = [
    ...text.matchAll(/(?<![\d.])(\d{1,4}) ?([./年년-]|thang) ?(\d\d?) ?(?:\2|[月월,]|nam) ?(\d{1,4})(?!\d|\.\d)/g),
  ];
  if (numeric.length > 0) {
    const days = new Set(numeric.map(([, a, mark, b, c]) => numericDay([a!, b!, c!], mark === '.', locale)));
    return days.size === 1 ? [...days][0] : undefined;
  }
  const numbers = text.match(/\d+/g) ?? [];
  if (/^\d{8}$/.test(text.trim())) return dayOf(numbers[0]!.slice(0, 4), numbers[0]!.slice(4, 6), numbers[0]!.slice(6));
  if (numbers.length !== 2) return undefined;
  // The month is next to a number. A weekday's name may be a month's too, as `mar` is in Spanish, and comes first.
  const beside = text
    .replace(/(?<=\p{L})\.(?=\p{L})/gu, '')
    .replace(/(?<=\d)(?:st|nd|rd|th|er|º)\b|\b(?:of|del?)\b|\bd'/g, ' ');
  const words = wordsIn(
    (beside.match(/(?<=\d[ .,/-]*)\p{L}[\p{L}\p{M}]*|[\p{L}\p{M}]+(?=[ .,/-]*\d)/gu) ?? []).join(' '),
  );
  const monthIn = (language: string): number | undefined =>
    words.map((word) => monthNamed(word, language)).findLast(Boolean);
  const month = (locale === undefined ? undefined : monthIn(locale)) ?? monthIn('en');
  if (month === undefined) return undefined;
  const [first, second] = numbers as unknown as [string, string];
  return first.length === 4 ? dayOf(first, month, second) : dayOf(second, month, first);
}

export function offsetText(minutes: number): string {
  const size = Math.abs(minutes);
  return size === 0 ? 'Z' : `${minutes < 0 ? '-' : '+'}${two(Math.floor(size / 60))}:${two(size % 60)}`;
}

/** The one date that a text spells out with its year, month and day. Undefined if it has none, or could mean two. */
export function readDate(written: string, locale?: string): WrittenDate | undefined {
  if (written.length > MAX_DATE_LENGTH || !DAY_AND_YEAR.test(written)) return undefined;
  const text = fold(withPlainDigits(written)).replace(ISO, '$1-$2-$3 ');
  const clock = TIME.exec(text);
  const rest = clock ? text.slice(clock.index + clock[0].length) : '';
  const [zone = '', sign, hours, minutes = 0, letters = ''] = ZONE.exec(rest) ?? [];
  const day = findDay(clock ? `${text.slice(0, clock.index)} ${rest.slice(sign ? zone.length : 0)}` : text, locale);
  if (day === undefined || !clock) return day === undefined ? undefined : { day };
  const [, period, hour, minute = '00', second = '00', fraction = '', half] = clock;
  const isLate = half === 'p' || /下|後|후/.test(period ?? '');
  const hour24 = (half || period) && Number(hour) <= 12 ? (Number(hour) % 12) + (isLate ? 12 : 0) : Number(hour);
  const ahead = sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) : HOURS_AHEAD.get(letters)! * 60;
  if (hour24 > 23 || Number(minute) > 59 || Number(second) > 59 || Math.abs(ahead) > 14 * 60) return undefined;
  return {
    day,
    time: `${two(hour24)}:${minute}:${second}${fraction.slice(0, 4)}`,
    offset: Number.isNaN(ahead) ? undefined : offsetText(ahead),
    hasUnclearZone: UNCLEAR_ZONES.test(letters),
  };
}

/** ISO 8601, with no more precision than was written. */
export function isoText({ day, time, offset = '' }: WrittenDate): string {
  return time === undefined ? day : `${day}T${time}${offset}`;
}
