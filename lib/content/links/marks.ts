// What a page brings, as short strings: a mark that no page of its family had is something new.
import { unescape } from 'node:querystring';
import type { Document } from './document.ts';
import { siteOf, withoutFragment } from './resolver.ts';
import { variantOf } from './traps.ts';
import { mayNameView, namesView } from './views.ts';

/** A decimal is one word, or its halves would pass for days, or for numbers that were seen before. */
const WORD = /(?<![.,])\d+[.,]\d+(?![.,\d])|[\p{L}\p{N}]+/gu;
/** A clock, the time that the page took to make, or the id of the request. A rate of 1.0842 or a price of 1.299 is none. */
const CLOCK =
  /(?:request|trace|ray|session)[ -]?id:? ?[\w-]+|(?<!\d)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|\b0\.\d{3,}|\b\d{1,3}\.\d+ ?(?:s\b|se[ckg]|сек|秒|[km]i?b\b)|\b[\d.]{1,9} ?ms\b|\b1\d{9}(?:\d{3})?\b/g;
const DATE = /\b\d{4}-\d\d?(?:-\d\d?)?t?|\b\d\d?[./]\d\d?[./]\d{4}\b/g;
/** The words of a calendar's own frame. Other languages' names are few, and soon cease to be new. */
const CALENDAR =
  /^(?:(?:jan|febr)uary|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|(?:mon|tues|wednes|thurs|fri|satur|sun)day)$/;
const DAY_OR_YEAR = /^(?:\d\d?(?:st|nd|rd|th)?|(?:1[6-9]|2\d)\d\d(?:\d\d){0,2}|\d{7,8}00)$/;
const MONTH_BY_YEAR = /\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6},? \d{4}\b/;
/** A run of text with one of these tells a date. */
const TELLS_DATE =
  /^(?:(?:1[6-9]|2\d)\d\d|mon|tue|wed|thu|fri|sat|sun|week|wk|kw|woche|semaine|semana|settimana|неделя)$/;
/** A column of weeks' numbers has a row of days between each two. */
const COUNT_GAP = 16;
const MOST_NUMBERS = 80;
const MEDIA =
  'img:not([width="1"]):not([height="1"]):not([height="0"]), source, video, audio, embed, object, iframe, [style*="url("]';
const SOURCES = ['src', 'data-src', 'srcset', 'poster', 'data', 'style'].map((name) => `@${name}`).join(' | ');
const TEXT = '//text()[not(parent::script or parent::style)]';

/** A mark less what it repeats of its page's URL, and as it is written. It is new only if both are. */
export type Mark = readonly [essence: string, written: string];

export interface Marks {
  /** Its words, pictures and links. */
  readonly things: readonly Mark[];
  /** Its runs of text. Old words in a new order are new text, unless the page only combines what others had. */
  readonly runs: readonly Mark[];
  /** Its first numbers, and those of them that are not a calendar's own. There are few small ones, so none stays new. */
  readonly numbers?: { readonly all: readonly string[]; readonly figures: readonly string[] };
}

export interface Reading {
  /** Its runs of text do not count, and if it is a view, nor do its words and pictures. */
  readonly isAside: boolean;
  readonly isDated: boolean;
  /** If it is one of a series of ever deeper paths, the links that go on with that. */
  readonly deeper?: ReadonlySet<string>;
}

/** Leaves out the numbers that only count, as a month's days do. */
function withoutCounts(numbers: readonly string[]): string[] {
  const follows = (a: number, b: number): boolean => b === a + 1 || (b === 1 && a >= 28 && a <= 53);
  return numbers.filter(
    (number, at) =>
      !numbers.slice(Math.max(0, at - COUNT_GAP), at).some((other) => follows(+other, +number)) &&
      !numbers.slice(at + 1, at + 1 + COUNT_GAP).some((other) => follows(+number, +other)),
  );
}

/** What a page repeats of its own URL is no mark, nor is a date or a time. */
export function marksOf(page: Document, { isAside, isDated, deeper }: Reading): Marks {
  const wordsIn = (text: string): string[] => text.match(WORD) ?? [];
  const echoes = new Set(wordsIn(unescape(page.url.replace(/^[^/]*\/\/[^/]*/, '')).toLowerCase()));
  // "Previous: 36" and "Next: 38".
  for (const word of [...echoes].filter((each) => /^\d+$/.test(each)))
    echoes.add(String(+word - 1)).add(String(+word + 1));
  const essence = (written: string): string[] => {
    const text = written.toLowerCase();
    const isDate = isDated || MONTH_BY_YEAR.test(text);
    return wordsIn(text.replace(CLOCK, ' ').replace(DATE, ' ')).filter(
      (word) => !echoes.has(word) && !CALENDAR.test(word) && !(isDate && DAY_OR_YEAR.test(word)),
    );
  };
  const [things, runs] = [new Map<string, string>(), new Map<string, string>()];
  const add = (mark: string, written = mark): unknown => things.set(mark, written);
  const numbers: string[] = [];
  if (!(isAside && mayNameView(page.url))) {
    for (const run of page.root.xpath(TEXT).getAll()) {
      const words = essence(run);
      for (const word of words) add(word);
      const all = /\d/.test(run) ? wordsIn(run.toLowerCase().replace(CLOCK, ' ').replace(DATE, ' ')) : [];
      if (!all.some((word) => CALENDAR.test(word) || TELLS_DATE.test(word)))
        for (const word of all) if (/^\d.{0,5}$/.test(word)) numbers.push(word);
      if (words.length > 1 && !isAside) runs.set(words.join(' '), wordsIn(run.toLowerCase()).join(' '));
    }
    for (const source of page.root.css(MEDIA).xpath(SOURCES).getAll())
      add(`<${deeper ? essence(source).join(' ') : source}`, `<${source}`);
  }
  const [site, own] = [siteOf(page.url), variantOf(page.url)];
  for (const href of new Set(page.skim().hrefs)) {
    const url = withoutFragment(page.resolve(href) ?? '');
    if (deeper?.has(url) || (isAside ? mayNameView(url) : namesView(url))) continue;
    const variant = variantOf(url);
    const names = variant?.pairs.length ?? 0;
    // Buttons for sharing repeat the page's URL.
    if (names > 0 ? siteOf(url) !== site : !url) continue;
    // A list that is kept out of indexes may lead to articles on the same path, as `?id=…`.
    if (isAside ? names > 1 : variant && variant.path === own?.path) continue;
    if (deeper) add(`>${essence(href).join(' ')}`, `>${href}`);
    else if (variant?.isDated) add(`>${variant.family}`);
    else add(`>${variant || isAside ? essence(unescape(unescape(url))).join(' ') : url}`, `>${url}`);
  }
  const figures = withoutCounts(numbers).filter((number) => !echoes.has(number) && !echoes.has(`0${number}`));
  if (figures.length > 1 && !isDated && !isAside && !deeper) runs.set(figures.join(' '), figures.join(' '));
  const all = [...new Set(numbers)].slice(0, MOST_NUMBERS);
  return {
    things: [...things],
    runs: [...runs],
    numbers: { all, figures: all.filter((each) => figures.includes(each)) },
  };
}
