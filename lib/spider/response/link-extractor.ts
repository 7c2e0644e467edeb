import { UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';
import { replay } from '../../content/dom/tree.ts';
import type { Document } from '../../content/links/document.ts';
import { onDomains } from '../../content/links/domains.ts';
import { hasExtension, IGNORED_EXTENSIONS, looksLikeFile } from '../../content/links/extensions.ts';
import { type LinkPlaces, Outline, USUAL_PLACES } from '../../content/links/outline.ts';
import { isHttp, siteOf, upToFragment, withoutFragment } from '../../content/links/resolver.ts';
import { isNofollow } from '../../content/links/robots-tags.ts';
import { compileCss } from '../../content/select/css.ts';
import { nodesOf } from '../../content/select/selection.ts';
import { compileXPath } from '../../content/xpath/xpath.ts';
import { canonicalUrl } from '../../model/request/fingerprint.ts';
import { resolveUrl } from '../../model/web/url.ts';
import type { Link, LinkSource } from './link.ts';
import { documentOf, gatheringOf, type Response } from './response.ts';
import { routeReader } from './routes.ts';

type OneOrMore<T> = T | readonly T[];

/** Which links to take. Wherever a pattern is a string, it is a regular expression. */
export interface LinkExtractorOptions {
  /** The absolute URL, without its fragment, must match one of these. Defaults to any. */
  readonly allow?: OneOrMore<RegExp | string>;
  /** It must match none of these. This wins over `allow`. */
  readonly deny?: OneOrMore<RegExp | string>;
  /** Subdomains are included. Defaults to any. */
  readonly allowDomains?: OneOrMore<string>;
  readonly denyDomains?: OneOrMore<string>;
  /** Defaults to `IGNORED_EXTENSIONS`, but for pages that are only named like files, such as `/tags/node.js`. */
  readonly denyExtensions?: OneOrMore<string>;
  /** Look only within the elements that these select. */
  readonly restrictXpaths?: OneOrMore<string>;
  readonly restrictCss?: OneOrMore<string>;
  /** The link's text must match one of these. */
  readonly restrictText?: OneOrMore<RegExp | string>;
  /** Defaults to `a` and `area`, and the frames and iframes that show the same site. */
  readonly tags?: OneOrMore<string>;
  /** Defaults to `href`. */
  readonly attrs?: OneOrMore<string>;
  /** Give each URL in the form that the duplicate filter compares. Defaults to false: servers may tell them apart. */
  readonly canonicalize?: boolean;
  /** Give each URL once. Defaults to true. */
  readonly unique?: boolean;
  /** Takes each link, made absolute if it can be, and gives the URL to use, or nothing to skip it. */
  readonly processValue?: (value: string) => string | null | undefined;
  /** Remove spaces around a link, as browsers do. Defaults to true. */
  readonly strip?: boolean;
}

const OPTIONS = Object.keys({
  allow: 0,
  deny: 0,
  allowDomains: 0,
  denyDomains: 0,
  denyExtensions: 0,
  restrictXpaths: 0,
  restrictCss: 0,
  restrictText: 0,
  tags: 0,
  attrs: 0,
  canonicalize: 0,
  unique: 0,
  processValue: 0,
  strip: 0,
} satisfies Record<keyof LinkExtractorOptions, 0>);

/** A link that ends in `.js` is far more often to a page about a library than to a script. */
const USUALLY_DENIED = IGNORED_EXTENSIONS.filter((extension) => extension !== 'js');

type Test = (text: string) => boolean;

function listOf<T>(value: OneOrMore<T> | undefined): readonly T[] {
  return value === undefined ? [] : Array.isArray(value) ? value : [value as T];
}

function matchesAny(patterns: readonly (RegExp | string)[], option: string): Test {
  const regexes = patterns.map((pattern) => {
    try {
      return new RegExp(pattern);
    } catch (error) {
      throw new UsageError(`${option} takes regular expressions. ${(error as Error).message}.`);
    }
  });
  // Unlike `test`, `search` keeps no position in a pattern with the g flag.
  return (text) => regexes.some((regex) => text.search(regex) >= 0);
}

function urlFilter(options: LinkExtractorOptions): Test {
  const tests: Test[] = [isHttp];
  function add<T>(
    values: OneOrMore<T> | undefined,
    option: string,
    make: (values: readonly T[], option: string) => Test,
  ): void {
    if (listOf(values).length === 0) return;
    const test = make(listOf(values), option);
    tests.push(option.startsWith('allow') ? test : (url) => !test(url));
  }
  add(options.allow, 'allow', matchesAny);
  add(options.deny, 'deny', matchesAny);
  add(
    options.denyExtensions ?? USUALLY_DENIED,
    'denyExtensions',
    options.denyExtensions ? hasExtension : looksLikeFile,
  );
  add(options.allowDomains, 'allowDomains', onDomains);
  add(options.denyDomains, 'denyDomains', onDomains);
  return (url) => tests.every((test) => test(url));
}

/** Finds a page's http and https links. Unless it is restricted to part of the page, it builds no tree. */
export class LinkExtractor implements LinkSource {
  readonly #options: LinkExtractorOptions;
  readonly #places: LinkPlaces;
  readonly #isWantedUrl: Test;
  readonly #isWantedText: Test | undefined;

  constructor(options: LinkExtractorOptions = {}) {
    for (const name of Object.keys(options)) {
      if (!OPTIONS.includes(name))
        throw new UsageError(`LinkExtractor has no option "${name}".${suggest(name, OPTIONS)}`);
    }
    // A bad query is reported when the spider is loaded, not on every page.
    for (const query of listOf(options.restrictCss)) compileCss(query, false);
    for (const query of listOf(options.restrictXpaths)) compileXPath(query, false);
    const { tags, attrs } = options;
    const texts = listOf(options.restrictText);
    this.#options = options;
    this.#places =
      tags || attrs
        ? { tags: tags ? new Set(listOf(tags)) : USUAL_PLACES.tags, attrs: listOf(attrs ?? USUAL_PLACES.attrs) }
        : USUAL_PLACES;
    this.#isWantedUrl = urlFilter(options);
    this.#isWantedText = texts.length > 0 ? matchesAny(texts, 'restrictText') : undefined;
  }

  /** The links, in the order of the page. One that is no URL is left out, and so is one that acts. */
  extractLinks(response: Response): Link[] {
    const { unique = true, strip = true, canonicalize, processValue } = this.#options;
    const page = documentOf(response);
    const outline = this.#outlineOf(page);
    const links: Link[] = [];
    const routeOf = routeReader(response);
    const [hrefs, urls] = [new Set<string>(), new Set<string>()];
    for (const anchor of outline.anchors) {
      if (this.#isWantedText?.(outline.textOf(anchor)) === false) continue;
      if (anchor.isFrame && siteOf(page.resolve(anchor.href) ?? '') !== siteOf(URL.parse(page.url)?.href ?? ''))
        continue;
      const href = strip ? anchor.href : anchor.href.replaceAll(' ', '%20');
      // Most of a page's links repeat an earlier one but for the fragment, and parsing a URL is the main cost.
      const target = processValue ? href : upToFragment(href);
      const route = routeOf?.(href) ?? '';
      if (unique && hrefs.size === hrefs.add(target + route).size) continue;
      let absolute = page.resolve(target);
      if (processValue) {
        const processed = processValue(absolute !== undefined && isHttp(absolute) ? absolute : href.trim());
        absolute = processed ? resolveUrl(processed, page.url, page.encoding)?.href : undefined;
      }
      if (absolute === undefined) continue;
      const found = withoutFragment(absolute);
      if (!this.#isWantedUrl(found + route)) continue;
      const url = (canonicalize ? canonicalUrl(found) : found) + route;
      if (unique && urls.size === urls.add(url).size) continue;
      if (!gatheringOf(response).admits(url, page)) continue;
      const written = processValue ? absolute : href;
      links.push({
        url,
        text: outline.textOf(anchor),
        fragment: written.slice(withoutFragment(written).length + 1).trimEnd(),
        nofollow: isNofollow(anchor.rel),
      });
    }
    return links;
  }

  #outlineOf(page: Document): Outline {
    const regions = [
      ...listOf(this.#options.restrictXpaths).map((query) => page.root.xpath(query)),
      ...listOf(this.#options.restrictCss).map((query) => page.root.css(query)),
    ];
    if (regions.length === 0) return page.outline(this.#places);
    const outline = new Outline(this.#places, page.syntax === 'xml');
    for (const region of regions) {
      let reached = -1;
      for (const node of nodesOf(region)) {
        // `a/@href` stands for its element. A region within the last one has been read already.
        const element = node.kind === 'attribute' ? node.parent! : node;
        if (element.order <= reached) continue;
        replay(element, outline);
        reached = element.last;
      }
    }
    return outline;
  }
}
