import { resolveUrl, urlProblem } from '../http/url.ts';
import { localName, type MarkupHandler } from '../select/markup.ts';
import { streamXml } from '../select/reader.ts';
import { prefixOf } from '../select/namespaces.ts';
import { RequestError } from '../spider/failure.ts';
import { refuseHtml } from './feed-text.ts';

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
const MAX_PREAMBLE = 64 * 1024;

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

function entryNameUnder(root: string): string {
  const name = ENTRY_NAMES.get(localName(root).toLowerCase());
  if (name) return name;
  throw new RequestError('not a feed', `Its root element is <${root.slice(0, 50)}>, not <urlset> or <sitemapindex>.`);
}

/** An entry from the text of an element's children, by name, and its alternate links. */
function toEntry(
  name: string,
  fields: ReadonlyMap<string, string>,
  links: string[],
  base: string,
): SitemapEntry | undefined {
  const absolute = (href: string): string => resolveUrl(href, base)?.href ?? href;
  const loc = fields.get('loc') ?? fields.get('link') ?? (name === 'entry' ? links.shift() : undefined);
  if (!loc) return undefined;
  const priority = Number(fields.get('priority'));
  return {
    type: name === 'sitemap' ? 'sitemap' : 'page',
    loc: absolute(loc),
    lastmod: dateOf(fields.get('lastmod') ?? fields.get('updated') ?? fields.get('pubdate')),
    changefreq: fields.get('changefreq'),
    priority: Number.isNaN(priority) ? undefined : priority,
    alternate: links.map(absolute),
  };
}

function* xmlEntries(xml: string, base: string): Generator<SitemapEntry> {
  const finished: SitemapEntry[] = [];
  /** The open elements, by local name in lower case. */
  const path: string[] = [];
  let entryName: string | undefined;
  let prefix = '';
  let fields = new Map<string, string>();
  let links: string[] = [];
  let text = '';
  const handler: MarkupHandler = {
    wantsText: true,
    open(written, attributes) {
      entryName ??= entryNameUnder(written);
      const name = localName(written).toLowerCase();
      if (name === entryName) prefix = prefixOf(written);
      if (name === 'link' && path.at(-1) === entryName) {
        const { href, rel = 'alternate' } = attributes();
        if (href && rel === 'alternate') links.push(href);
      }
      path.push(name);
      text = '';
    },
    text: (part) => (text += part),
    close(written) {
      const name = path.pop()!;
      if (path.at(-1) === entryName) {
        // An extension's element, such as `image:loc`, is not the entry's own.
        if (text.trim() && !fields.has(name) && prefixOf(written) === prefix) fields.set(name, text.trim());
      } else if (name === entryName) {
        const entry = toEntry(name, fields, links, base);
        if (entry) finished.push(entry);
        [fields, links] = [new Map(), []];
      }
      text = '';
    },
  };
  for (const _ of streamXml(xml, handler)) yield* finished.splice(0);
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

/** Scripts that make sitemaps print warnings before them, and templates wrap them in HTML. */
function fromRoot(file: string): string {
  const marks = file.slice(0, MAX_PREAMBLE).matchAll(/<!--[^]*?(?:-->|$)|<(urlset|sitemapindex)[\s>]/g);
  const root = [...marks].find(([, name]) => name);
  if (!root) return file;
  const end = file.lastIndexOf(`</${root[1]}>`);
  return end < 0 ? file.slice(root.index) : `${file.slice(root.index, end)}</${root[1]}>`;
}

/** The entries of a sitemap in any of its forms, read one at a time. The content decides which form it is. */
export function* sitemapEntries(file: string, base: string): Generator<SitemapEntry> {
  const text = fromRoot(file);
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
