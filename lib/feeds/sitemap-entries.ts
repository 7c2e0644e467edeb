import { resolveUrl, urlProblem } from '../http/url.ts';
import { RequestError } from '../spider/failure.ts';
import { refuseHtml } from './feed-text.ts';
import { localName, readXml, type XmlElement } from './read-xml.ts';

/** One URL of a sitemap. */
export interface SitemapEntry {
  /** `sitemap` in an index of sitemaps, and `page` elsewhere. */
  readonly type: 'page' | 'sitemap';
  readonly loc: string;
  /** Absent if it is missing or not a date. A time with no zone is taken as UTC. */
  readonly lastmod?: Date;
  readonly changefreq?: string;
  readonly priority?: number;
  /** The same page in other languages, from `<xhtml:link rel="alternate">`. */
  readonly alternate: readonly string[];
}

/** Five times what the protocol allows in one file. */
const MAX_ENTRIES = 250_000;

/** The element of an entry, by the document's root. The protocol accepts RSS and Atom feeds as sitemaps. */
const ENTRY_NAMES = new Map([
  ['urlset', 'url'],
  ['sitemapindex', 'sitemap'],
  ['rss', 'item'],
  ['rdf', 'item'],
  ['feed', 'entry'],
]);

/** Only the forms of the standards are read: 01/02/2024 is two dates. */
function dateOf(text = ''): Date | undefined {
  const [, day, time = '00:00', zone = 'Z'] =
    /^(\d{4}(?:-\d\d){0,2})(?:[T ](\d\d:[\d:.]+) ?(Z|[+-]\d\d:?\d\d)?)?$/.exec(text) ?? [];
  const date = new Date(day ? `${day}T${time}${zone}` : /\d [a-z]{3} \d{4} \d/i.test(text) ? text : NaN);
  return Number.isNaN(date.getTime()) ? undefined : date;
}

const nameOf = ({ name }: XmlElement): string => localName(name).toLowerCase();

function entryNameOf(element: XmlElement): string {
  if (element.parent) return entryNameOf(element.parent);
  const name = ENTRY_NAMES.get(nameOf(element));
  if (name) return name;
  throw new RequestError('not a feed', `Its root element is <${element.name}>, not <urlset> or <sitemapindex>.`);
}

function* xmlEntries(text: string, base: string): Generator<SitemapEntry> {
  const absolute = (href: string): string => resolveUrl(href, base)?.href ?? href;
  let entryName: string | undefined;
  let fields = new Map<string, string>();
  let links: string[] = [];
  for (const element of readXml(text)) {
    entryName ??= entryNameOf(element);
    const name = nameOf(element);
    if (name === entryName) {
      const loc = fields.get('loc') ?? fields.get('link') ?? (name === 'entry' ? links.shift() : undefined);
      const priority = Number(fields.get('priority'));
      if (loc) {
        yield {
          type: name === 'sitemap' ? 'sitemap' : 'page',
          loc: absolute(loc),
          lastmod: dateOf(fields.get('lastmod') ?? fields.get('updated') ?? fields.get('pubdate')),
          changefreq: fields.get('changefreq'),
          priority: Number.isNaN(priority) ? undefined : priority,
          alternate: links.map(absolute),
        };
      }
      [fields, links] = [new Map(), []];
    } else if (element.parent && nameOf(element.parent) === entryName) {
      const { href, rel = 'alternate' } = element.attributes;
      const value = element.text?.trim();
      if (name === 'link' && href && rel === 'alternate') links.push(href);
      else if (value && !fields.has(name)) fields.set(name, value);
    }
  }
  if (entryName === undefined) throw new RequestError('not a feed', 'It has no XML element.');
}

/** Lines that are no URL, such as a title, are passed over, unless there is nothing else. */
function* textEntries(text: string): Generator<SitemapEntry> {
  let found = false;
  for (const [line] of text.matchAll(/\S[^\r\n]*/g)) {
    const loc = line.trim();
    if (!/^https?:/i.test(loc)) continue;
    found = true;
    yield { type: 'page', loc: URL.parse(loc)?.href ?? loc, alternate: [] };
  }
  if (found) return;
  const [first] = /\S[^\r\n]*/.exec(text) ?? [];
  const why = first === undefined ? 'It is empty.' : `It is neither XML nor a list of URLs: ${urlProblem(first)}`;
  throw new RequestError('not a feed', why);
}

/** The entries of a sitemap in any of its forms, read one at a time. The content decides which form it is. */
export function* sitemapEntries(text: string, base: string): Generator<SitemapEntry> {
  refuseHtml(text, 'a sitemap');
  let count = 0;
  const isXml = /^\s*</.test(text) || text.slice(0, 1000).includes('<?xml');
  for (const entry of isXml ? xmlEntries(text, base) : textEntries(text)) {
    if (++count > MAX_ENTRIES) {
      throw new RequestError('too large', `The sitemap lists over ${MAX_ENTRIES} URLs. The rest were not read.`);
    }
    yield entry;
  }
}
