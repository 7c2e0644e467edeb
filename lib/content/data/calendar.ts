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
  /(?<![\d+])(\d\d?)(?:(?::|h|\.(?=\d\d ?(?:uhr|[ap]\.?m|in the|at night|น)))(\d\d)(?::(\d\d)(\.\d+)?)?| ?[時时시点點](?: ?(?:(\d\d?)[分분]?|([半반])))?|h\b|(?= ?(?:[ap]\.?m\b|uhr|o'clock|in the [mae]|at night)))(?: ?([ap])\.? ?m\b\.?| ?uhr)?/;
/** The parts of a day, each by its middle. An hour of the twelve-hour clock is the one of its two that is nearer. */
const PERIODS: readonly (readonly [words: RegExp, middle: number])[] = [
  [
    /\b(?:in the morning|morgens|vormittags|du matin|(?:de la|da) (?:manana|manha|madrugada)|di mattina|ochtends)\b|утра|上午|早上|早晨|清晨|凌晨|午前|朝(?= ?@)|오전|새벽|아침|صباح|(?<!\p{L})ص(?!\p{L})/u,
    5.9,
  ],
  [
    /\b(?:the afternoon|nachmittags|l'apres-midi|(?:de la|da) tarde|del pomeriggio|middags)\b|дня|下午|午後|오후|مساء|(?<!\p{L})م(?!\p{L})/u,
    17.5,
  ],
  [/\b(?:in the evening|evening(?=,? *@)|abends|du soir|di sera|avonds)\b|вечера|晚[上间間 @]|夕方|저녁/, 20],
  [/\b(?:at night|tonight|nachts|de la (?:nuit|noche)|da noite|di notte)\b|ночи|夜[里裡间間 @]|밤/, 23.9],
  [/\b(?:noon|mittags)\b|中午/, 12],
];
/** The year before the first of each era that is written with its name. */
const ERAS: Readonly<Record<string, number>> = { 令和: 2018, 平成: 1988, 昭和: 1925, 民國: 1911, 民国: 1911 };
const BUDDHIST_YEARS_AHEAD = 543;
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

/** Undefined for a year that must be of a calendar whose months are not the Gregorian ones. */
function gregorianYear(written: string, locale = ''): number | undefined {
  const [year, isThai] = [Number(written), /^th\b/.test(locale)];
  // POSIX's rule for a year of two digits. In Thailand, 67 is short for 2567.
  if (written.length === 2)
    return isThai && year > 42 ? year + 2500 - BUDDHIST_YEARS_AHEAD : year + (year < 69 ? 2000 : 1900);
  if (year > 2400 && year < 2700) return isThai ? year - BUDDHIST_YEARS_AHEAD : undefined;
  return year < 1500 && /^(?:fa|ar|ps)\b/.test(locale) ? undefined : year;
}

function dayOf(year: string, month: number | string, day: string, locale?: string): string | undefined {
  if ((year.length !== 4 && year.length !== 2) || day.length > 2) return undefined;
  const text = `${String(gregorianYear(year, locale) ?? 'none').padStart(4, '0')}-${two(month)}-${two(day)}`;
  const time = Date.parse(`${text}T00:00:00Z`);
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(text) ? text : undefined;
}

function numericDay(
  [a, b, c]: readonly [string, string, string],
  hasDots: boolean,
  locale?: string,
): string | undefined {
  if (a.length === 4) return dayOf(a, b, c, locale);
  const readings: Record<string, string | undefined> = {
    dmy: dayOf(c, b, a, locale),
    mdy: dayOf(c, a, b, locale),
    ymd: dayOf(a, b, c, locale),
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
  return first.length === 4 ? dayOf(first, month, second, locale) : dayOf(second, month, first, locale);
}

const knownPeriods = new Cache<ReadonlyMap<string, number>>(100);

/** A locale's own names for the parts of a day, each with its middle. */
function periodsOf(locale: string): ReadonlyMap<string, number> {
  let periods = knownPeriods.get(locale);
  if (periods) return periods;
  const hours = new Map<string, number[]>();
  for (const dayPeriod of [undefined, 'long'] as const) {
    const format = new Intl.DateTimeFormat(locale, { hour: 'numeric', hourCycle: 'h12', dayPeriod, timeZone: 'UTC' });
    for (let hour = 0; hour < 24; hour++) {
      const name = format.formatToParts(hour * 3_600_000).find(({ type }) => type === 'dayPeriod')?.value ?? '';
      const plain = fold(withPlainDigits(name));
      if (plain) hours.set(plain, [...(hours.get(plain) ?? []), hour]);
    }
  }
  const middleOf = (all: number[]): number => {
    const aroundMidnight = all.map((hour) => (all.includes(23) && hour < 12 ? hour + 24 : hour));
    return (aroundMidnight.reduce((sum, hour) => sum + hour) / all.length + 0.01) % 24;
  };
  knownPeriods.set(locale, (periods = new Map([...hours].map(([name, all]) => [name, middleOf(all)]))));
  return periods;
}

/** The middle of the part of the day that is named beside a time. */
function periodBeside(before: string, after: string, locale: string | undefined): number | undefined {
  const common = PERIODS.find(([words]) => words.test(`${before.slice(-10)}@${after.slice(0, 24)}`))?.[1];
  const [last, next] = [` ${before.trimEnd()}`, `${after.trimStart()} `];
  if (
    common !== undefined ||
    locale === undefined ||
    /^en\b/.test(locale) ||
    (!/^\p{L}/u.test(next) && !/[\p{L}\p{M}.]$/u.test(last))
  )
    return common;
  return [...periodsOf(locale)].find(
    ([name]) => last.endsWith(` ${name}`) || (next.startsWith(name) && /\P{L}/u.test(next[name.length]!)),
  )?.[1];
}

export function offsetText(minutes: number): string {
  const size = Math.abs(minutes);
  return size === 0 ? 'Z' : `${minutes < 0 ? '-' : '+'}${two(Math.floor(size / 60))}:${two(size % 60)}`;
}

/** The one date that a text spells out with its year, month and day. Undefined if it has none, or could mean two. */
export function readDate(written: string, given?: string): WrittenDate | undefined {
  if (written.length > MAX_DATE_LENGTH || !DAY_AND_YEAR.test(written)) return undefined;
  const locale = /[\u0e01-\u0e4c]/.test(written) ? 'th' : given;
  const text = fold(withPlainDigits(written))
    .replace(ISO, '$1-$2-$3 ')
    .replace(/(?<!:\d\d )\b(?:12 )?noon\b/, '12:00')
    .replace(/[พค]\.ศ\./, ' ')
    .replace(/(令和|平成|昭和|民[國国]) ?(\d+|元)/, (_, era: string, year: string) =>
      String(ERAS[era]! + (Number(year) || 1)),
    );
  const clock = TIME.exec(text);
  const rest = clock ? text.slice(clock.index + clock[0].length) : '';
  const [zone = '', sign, hours, minutes = 0, letters = ''] = ZONE.exec(rest) ?? [];
  const day = findDay(clock ? `${text.slice(0, clock.index)} ${rest.slice(sign ? zone.length : 0)}` : text, locale);
  if (day === undefined || !clock) return day === undefined ? undefined : { day };
  const [, hour, plain, second = '00', fraction = '', counted, isHalfPast, half] = clock;
  const minute = two(plain ?? counted ?? (isHalfPast ? 30 : 0));
  const middle = half ? { a: 5.9, p: 17.5 }[half] : periodBeside(text.slice(0, clock.index), rest, locale);
  // Twelve at night could begin the day or end it.
  if (hour === '12' && middle !== undefined && (middle >= 20 || middle < 2)) return undefined;
  const early = Number(hour) % 12;
  const hour24 =
    middle === undefined || Number(hour) > 12 || hour === '00'
      ? Number(hour)
      : early + (Math.cos(((early - middle) * Math.PI) / 12) < 0 ? 12 : 0);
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
