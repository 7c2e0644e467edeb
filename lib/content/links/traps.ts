// A family is a set of URLs that may have no end: the variants of one path, or paths that only grow deeper.
import { mayNameView } from './views.ts';

const YEAR = '(?:1[6-9]|2\\d)\\d\\d';
const MONTH = '(?:0?[1-9]|1[0-2]|w\\d\\d?|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})';
const DATE_IN_PATH = new RegExp(
  `(?<![a-z\\d])(?:${YEAR}[-/_]${MONTH}(?:[-/_]\\d\\d?)?|(?:\\d\\d?[-/_])?${MONTH}[-/_]${YEAR}|(?:19|20)\\d\\d(?:0[1-9]|1[0-2])(?:[0-3]\\d)?|(?<=(?:calendar|kalender|agenda|year)/)${YEAR})(?![a-z\\d])`,
  'gi',
);
const DATE_IN_QUERY = /[?&;](?:\w*(?:date|month|year|week|day)|y|m|ym)=|=[12]\d{3}-\d\d?(?:[-&]|$)/i;
/** Parameters that choose which part of a program answers, so that their values tell families apart. */
const ROUTING = /^(?:action|do|view|mode|option|task|route|module|controller|op)=[a-z_/.-]*$/i;
/** With more parameters than this, they are taken to combine freely, and all the combinations are one family. */
const MAX_NAMES = 2;
/** No real path is likely to go on below this many folders, however new their names. */
const MANY_FOLDERS = 10;
/** Dates, page numbers and indexes by letter repeat in real paths. */
const NUMBER = /^\d*$/;

export interface Variant {
  /** Its origin and path, less any date. */
  readonly path: string;
  readonly family: string;
  /** Its query's `name=value` pairs. */
  readonly pairs: readonly string[];
  /** Whether it is one of a series of dates, and has nothing else that combines with them. */
  readonly isDated: boolean;
}

function beforeQuery(url: string): string {
  const end = url.search(/[?#]/);
  return end < 0 ? url : url.slice(0, end);
}

/** Undefined for a page with a path of its own. A rendered app's route counts as part of the path. */
export function variantOf(url: string): Variant | undefined {
  if (!/\?|\d{4}(?!\/?$(?<=:\d+\/?))/.test(url)) return undefined;
  const [, origin = '', own = '', query = ''] = /^([^/]*\/\/[^/?#]*)([^?]*)\??([^#]*)/.exec(url) ?? [];
  const undated = own.replace(DATE_IN_PATH, (date) => date.replace(/[a-z\d]+/gi, '*'));
  if (!query && undated === own) return undefined;
  const pairs = query.split(/[&;]/).filter(Boolean);
  const routing = pairs.filter((pair) => ROUTING.test(pair));
  const names = pairs.filter((pair) => !ROUTING.test(pair)).map((pair) => pair.split('=', 1)[0]!);
  // A query such as `?12345` is a value with no name.
  const shape = names.length > MAX_NAMES ? ['*'] : names.map((name) => name.replace(/^.*\d{3}.*$/, '#'));
  const path = origin + undated;
  // What one article's history is worth holds for every other's.
  const family = `${mayNameView(url) ? origin : path}?${[...routing, ...shape].sort().join('&')}`;
  return { path, family, pairs, isDated: names.length <= MAX_NAMES && (undated !== own || DATE_IN_QUERY.test(url)) };
}

export interface Descent {
  readonly family: string;
  /** The links that lead deeper. */
  readonly links: ReadonlySet<string>;
  /** How many pages in a row must offer the same steps before any is in doubt. */
  readonly proof: number;
}

/**
 * The deeper links of a page that offers again the step that led to it, as `/about/` does with `about/`, or that is very
 * deep already. Pages that offer the same steps are one family.
 */
export function descentOf(pageUrl: string, links: readonly string[]): Descent | undefined {
  const parts = beforeQuery(pageUrl).split('/');
  if (parts.length < 4) return undefined;
  const origin = `${parts.slice(0, 3).join('/')}/`;
  const isVeryDeep = parts.length - 4 >= MANY_FOLDERS;
  const place = parts.length - (parts.length > 4 ? 2 : 1);
  const [name, from] = [parts[place]!, parts.slice(0, place).join('/').length + 1];
  const step = `/${name}`;
  const repeats = (link: string): boolean =>
    link.includes(step, from) &&
    beforeQuery(link)
      .split('/')
      .includes(name, place + 1);
  const isRepeated = name !== '' && links.some(repeats);
  if (!isVeryDeep && !isRepeated) return undefined;
  const deeper = new Map<string, string>();
  for (const link of links) {
    const own = beforeQuery(link).split('/');
    // Servers redirect a folder's name that lacks its last slash.
    const isDeeper =
      own.length > parts.length || (own.length === parts.length && !parts.at(-1) && /^[^.]+$/.test(own.at(-1)!));
    if (isDeeper && link.startsWith(origin)) deeper.set(link, own.slice(parts.length - 1).join('/'));
  }
  if (deeper.size === 0) return undefined;
  const steps = isRepeated ? [...new Set(deeper.values())].sort().join(' ') : parts[3]!;
  return {
    family: `${origin} ${steps}`,
    links: new Set(deeper.keys()),
    proof: isRepeated && !/^\d{1,3}$/.test(name) ? 1 : 3,
  };
}

/** Whether a URL's path has one folder name more than `limit` times, or a number more than twice as often. */
export function repeatsFolder(url: string, limit: number): boolean {
  const counts = new Map<string, number>();
  return beforeQuery(url)
    .split('/')
    .slice(3, -1)
    .some((name) => {
      const count = (counts.get(name) ?? 0) + 1;
      counts.set(name, count);
      return count > (NUMBER.test(name) ? 2 * limit : limit);
    });
}
