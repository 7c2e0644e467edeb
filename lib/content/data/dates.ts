import type * as Chrono from 'chrono-node';
import { onDemand } from '../../base/on-demand.ts';
import { MAX_DATE_LENGTH, readDate } from './calendar.ts';

export interface DateOptions {
  /** Such as `de` or `en-GB`: the language of the month names, and whether the day comes first. English names always work. */
  readonly locale?: string;
  /** Such as `Europe/Berlin`: where the clock is, for a text that gives no offset. Defaults to UTC. */
  readonly timeZone?: string;
  /** What "3 days ago" counts from. Defaults to the present. */
  readonly now?: Date;
}

/** A moment, with the day that its text gave. */
export interface ParsedDate extends Date {
  /** `YYYY-MM-DD`, as it was written. In UTC the moment may fall on the day before or after. */
  readonly day: string;
}

const chrono = onDemand<typeof Chrono>('#chrono-node');

const DAY_MS = 86_400_000;
const clocks = new Map<string, Intl.DateTimeFormat>();

/** How far a zone's clocks are ahead of UTC at a moment. */
function offsetMs(timeZone: string, time: number): number {
  if (!clocks.has(timeZone))
    clocks.set(timeZone, new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' }));
  const [, sign, hours = 0, minutes = 0] = /GMT(?:([+-])(\d+):(\d+))?/.exec(clocks.get(timeZone)!.format(time))!;
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** The moment at which a zone's clocks show a time. When the clocks change, an hour has two such moments or none. */
function momentOf(wallTime: number, timeZone: string, isWholeDay: boolean): Date | null {
  const tries = [...new Set([-DAY_MS, DAY_MS].map((shift) => wallTime - offsetMs(timeZone, wallTime + shift)))];
  const moments = tries.filter((time) => time + offsetMs(timeZone, time) === wallTime);
  return moments.length === 1 || isWholeDay ? new Date(moments[0] ?? tries[0]!) : null;
}

/** A date that is given from the present, such as "yesterday at 5pm" or "vor 3 Tagen". */
function relativeDate(text: string, locale: string, timeZone: string, now: Date): Date | null {
  const languages = chrono() as unknown as Record<string, { casual?: Chrono.Chrono } | undefined>;
  const reference = { instant: now, timezone: offsetMs(timeZone, now.getTime()) / 60_000 };
  const [found, another] =
    [new Intl.Locale(locale).language, 'en']
      .map((language) => languages[language]?.casual?.parse(text, reference) ?? [])
      .find(({ length }) => length > 0) ?? [];
  if (!found || another || found.end) return null;
  const { start } = found;
  // The library would guess the year of "March 3", the week of "Friday", and the order of 01/02/2024.
  if (!start.isCertain('year') || /\d{4}|\d[./-]\d+[./-]\d/.test(text)) return null;
  if (start.isCertain('timezoneOffset')) return start.date();
  const field = (name: Chrono.Component): number => start.get(name) ?? 0;
  const wallTime = Date.UTC(
    field('year'),
    field('month') - 1,
    field('day'),
    field('hour'),
    field('minute'),
    field('second'),
  );
  return momentOf(wallTime, timeZone, !start.isCertain('hour'));
}

function onDay(date: Date | null, dayOf: (time: number) => string): ParsedDate | null {
  return date && (Object.defineProperty(date, 'day', { value: dayOf(date.getTime()) }) as ParsedDate);
}

/** The moment that a text names. Null if it names none, or could mean more than one. A day alone means its start. */
export function parseDate(text: string | null | undefined, options: DateOptions = {}): ParsedDate | null {
  const { locale, timeZone = 'UTC', now = new Date() } = options;
  if (!text?.trim() || text.length > MAX_DATE_LENGTH) return null;
  const written = readDate(text, locale);
  if (!written)
    return onDay(relativeDate(text, locale ?? 'en', timeZone, now), (time) =>
      new Date(time + offsetMs(timeZone, time)).toISOString().slice(0, 10),
    );
  const { day, time, offset, hasUnclearZone } = written;
  if (hasUnclearZone && options.timeZone === undefined) return null;
  const moment = Date.parse(`${day}T${time ?? '00:00:00'}${offset ?? 'Z'}`);
  return onDay(offset === undefined ? momentOf(moment, timeZone, time === undefined) : new Date(moment), () => day);
}
