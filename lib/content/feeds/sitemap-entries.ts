import { RequestError } from '../../model/request/errors.ts';
import { resolveUrl, urlProblem } from '../../model/web/url.ts';
import { type Attributes, localName, NO_ATTRIBUTES } from '../dom/markup.ts';
import { prefixOf } from '../dom/namespaces.ts';
import { streamXml, type XmlHandler } from '../parser/xml-reader.ts';
import { fromRoot, refuseHtml } from './not-a-feed.ts';
import { linesOf, startOf } from './pieces.ts';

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

const SITEMAP_ENTRIES = ['url', 'sitemap'];
/** The elements of entries, by the document's root. The protocol accepts RSS and Atom feeds as sitemaps. */
const ENTRY_NAMES = new Map([
  ...['urlset', 'sitemapindex', ...SITEMAP_ENTRIES].map((root) => [root, SITEMAP_ENTRIES] as const),
  ['rss', ['item']],
  ['rdf', ['item']],
  ['feed', ['entry']],
]);
const DATE_FIELDS = ['lastmod', 'updated', 'modified', 'pubdate', 'date', 'published'];
/** These hold only text, so one that opens within another means that an end tag is missing. */
const FIELDS = new Set(['loc', 'link', 'guid', 'changefreq', 'priority', ...DATE_FIELDS]);
const IS_URL = /^https?:\/\/\S+$/i;

/** Only the forms of the standards are read: 01/02/2024 is two dates. */
function dateOf(text = ''): Date | undefined {
  const [, day, time = '00:00', zone = 'Z'] =
    /^(\d{4}(?:-\d\d){0,2})(?:[T ](\d\d:[\d:.]+) ?(Z|[+-]\d\d:?\d\d)?)?$/.exec(text) ?? [];
  const date = new Date(day ? `${day}T${time}${zone}` : /\d [a-z]{3} \d{2,4} \d/i.test(text) ? text : NaN);
  return Number.isNaN(date.getTime()) ? undefined : date;
}

/** What has been read of one entry's element. */
interface Draft {
  readonly name: string;
  readonly prefix: string;
  /** The depth of its element. */
  readonly depth: number;
  readonly locs: string[];
  readonly links: string[];
  readonly fields: Map<string, string>;
}

/** Finds entries however their elements are nested, closed or left out. */
class EntryCollector implements XmlHandler {
  readonly wantsText = true;
  readonly finished: SitemapEntry[] = [];
  root: string | undefined;
  readonly #base: string;
  #entryNames: readonly string[] = [];
  /** For each open element, the field that its text is, or undefined if it is not the entry's own. */
  readonly #path: (string | undefined)[] = [];
  #draft: Draft | undefined;
  #text = '';

  constructor(base: string) {
    this.#base = base;
  }

  /** An entry ends where the next begins, unless that is the `url` of `<loc><url>…</url></loc>`, as some sites write. */
  restarts(written: string): boolean {
    const draft = this.#draft;
    if (draft?.name !== localName(written).toLowerCase() || draft.prefix !== prefixOf(written)) return false;
    return this.#path.at(-1) !== 'loc' || this.#text.trim() !== '';
  }

  open(written: string, attributes: () => Attributes): void {
    const name = localName(written).toLowerCase();
    const prefix = prefixOf(written);
    if (this.root === undefined) this.#begin(name, written);
    const outer = this.#path.at(-1);
    this.#takeText();
    // The reader has ended the last entry by now, unless that one's name was in another letter case.
    if (outer !== 'loc' && this.restarts(written)) this.finishEntry();
    let field: string | undefined;
    // A `loc` whose `url` was never opened is an entry too.
    const isStray = name === 'loc' && this.#path.length === 1;
    // Some sites take `sitemap` for the name of the root.
    if (name === 'url' && outer === 'itself' && this.#draft?.name === 'sitemap') this.finishEntry();
    if (!this.#draft && (isStray || this.#entryNames.includes(name))) {
      this.#draft = { name, prefix, depth: this.#path.length, locs: [], links: [], fields: new Map() };
      field = isStray ? 'loc' : 'itself';
      const about = name === 'item' && attributes()['rdf:about'];
      if (about) this.#draft.fields.set('guid', about);
    } else if (this.#draft && outer !== undefined) {
      // An extension's element, such as `image:loc`, is not the entry's own.
      if (FIELDS.has(name) && (prefix === this.#draft.prefix || written === 'dc:date')) field = name;
      else if (outer === 'loc' && name === this.#draft.name) field = 'loc';
      if (name === 'guid' && attributes().isPermaLink === 'false') field = undefined;
      const { href, rel = 'alternate' } = name === 'link' ? attributes() : NO_ATTRIBUTES;
      if (href && rel === 'alternate') this.#draft.links.push(href);
    }
    this.#path.push(field);
  }

  text(text: string): void {
    if (this.#path.at(-1) !== undefined) this.#text += text;
  }

  close(): void {
    this.#takeText();
    this.#path.pop();
    if (this.#path.length === this.#draft?.depth) this.finishEntry();
  }

  /** Gives an entry for each address in the draft. Text that is still open may have been cut, and is not used. */
  finishEntry(): void {
    if (!this.#draft) return;
    const { name, locs, links, fields } = this.#draft;
    this.#draft = undefined;
    const absolute = (href: string): string => resolveUrl(href, this.#base)?.href ?? href;
    if (locs.length === 0) {
      const link = fields.get('link') ?? (SITEMAP_ENTRIES.includes(name) ? undefined : links.shift());
      const loc = link ?? [fields.get('itself'), fields.get('guid')].find((text) => IS_URL.test(text ?? ''));
      if (loc) locs.push(loc);
    }
    const type = name === 'sitemap' || this.root === 'sitemapindex' ? 'sitemap' : 'page';
    const lastmod = dateOf(fields.get(DATE_FIELDS.find((field) => fields.has(field)) ?? ''));
    const changefreq = fields.get('changefreq');
    const stated = Number(fields.get('priority'));
    const priority = Number.isNaN(stated) ? undefined : stated;
    for (const loc of locs) {
      // The other languages go with the first address alone, or their number would be multiplied.
      const alternate = links.splice(0).map(absolute);
      this.finished.push({ type, loc: absolute(loc), lastmod, changefreq, priority, alternate });
    }
  }

  #begin(name: string, written: string): void {
    const entryNames = ENTRY_NAMES.get(name);
    if (!entryNames)
      throw new RequestError(
        'not a feed',
        `Its root element is <${written.slice(0, 50)}>, not <urlset> or <sitemapindex>.`,
      );
    this.root = name;
    this.#entryNames = entryNames;
  }

  #takeText(): void {
    const [field, text] = [this.#path.at(-1), this.#text.trim()];
    this.#text = '';
    if (!text || field === undefined || !this.#draft) return;
    if (field === 'loc') this.#draft.locs.push(text);
    else if (!this.#draft.fields.has(field)) this.#draft.fields.set(field, text);
  }
}

function* xmlEntries(xml: Iterable<string>, base: string): Generator<SitemapEntry> {
  const collector = new EntryCollector(base);
  try {
    for (const _ of streamXml(xml, collector)) yield* collector.finished.splice(0);
  } catch (error) {
    collector.finishEntry();
    yield* collector.finished;
    throw error;
  }
  if (collector.root === undefined) throw new RequestError('not a feed', 'It has no XML element.');
}

/** Lines that are no URL, such as a title, are passed over, unless there is nothing else. */
function* textEntries(text: Iterable<string>): Generator<SitemapEntry> {
  let first: string | undefined;
  let found = false;
  for (const line of linesOf(text)) {
    const loc = line.trim();
    if (loc) first ??= loc;
    if (!/^https?:/i.test(loc)) continue;
    found = true;
    yield { type: 'page', loc: URL.parse(loc)?.href ?? loc, alternate: [] };
  }
  if (found) return;
  const why = first === undefined ? 'It is empty.' : `It is neither XML nor a list of URLs: ${urlProblem(first)}`;
  throw new RequestError('not a feed', why);
}

/** The entries of a sitemap in any of its forms, read one at a time from its pieces. The content decides the form. */
export function* sitemapEntries(file: Iterable<string>, base: string, most = MAX_ENTRIES): Generator<SitemapEntry> {
  const text = fromRoot(typeof file === 'string' ? [file] : file);
  const start = startOf(text);
  refuseHtml(start, 'a sitemap');
  let count = 0;
  const isXml = /^\s*</.test(start) || start.slice(0, 1000).includes('<?xml');
  for (const entry of isXml ? xmlEntries(text, base) : textEntries(text)) {
    if (++count > most) {
      throw new RequestError('too large', `The sitemap lists over ${most} URLs. The rest were not read.`);
    }
    yield entry;
  }
}
