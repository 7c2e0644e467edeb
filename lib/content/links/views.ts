// Other views of one document: its print form, its edit form, its history and its old revisions.
import type { Document } from './document.ts';

const SURE_VIEW = new RegExp(
  '[?&;](?:(?:action|do|view|mode|format|output|layout|tmpl|op|cmd)=(?:edit|diff|revisions|raw|print(?:able|er)?|export_\\w+)' +
    '|(?:action|do)=(?:history|info|source|backlink)|(?:oldid|diff|return_?(?:to|url)|redirect_?to)=[^&#]+|print(?:able|view)?(?:=(?:1|y|yes|true|on)?)?)(?:[&;#]|$)',
  'i',
);
/** Real pages have these too: a product's `?action=info`, a trail's `?diff=easy`, the `?format=print` of a book. */
const ALSO_REAL = /[?&;](?:(?:action|do)=(?:history|info|source)|diff=[^&#]+|format=print|view=raw)(?=[&;#]|$)/gi;
/** A list may put this on its link to every page. */
const WAY_BACK = /[?&;](?:return_?(?:to|url)|redirect_?to)=[^&#]+/gi;
const MAYBE_VIEW =
  /[?&;](?:(?:action|do)=(?!(?:(?:view|show|read|display|list|detail|article|product|item)\w*)?(?:[&#]|$))|(?:view|mode)=(?:history|source)|(?:rev|rev_?id|revision|ver|version|old|idx|replytocom)=[^&#]|v=\d|(?:edit|history|source)(?:[=&#]|$))/i;
const VIEW_PATH = /\/(?:print(?:able|er)?|_print|edit|history|revisions?|diff)(?:\.\w+)?(?:\/|$)/i;
/** DokuWiki's ways to name a page once more. */
const ALIAS = /&(?:do|action|rev)=(?:&|$)|\?id=start$/;
/** MediaWiki's special pages, such as its recent changes. Their names depend on the wiki's language, and this does not. */
const WIKI_TOOL = /<body\s[^<>]{0,2000}[\s"]ns-special[\s"]/;
const PAGED = /[?&;](?:page|paged|p|pg|start|offset|id)=\d+(?:[&;#]|$)/i;

/** Whether a URL's query says that it is another view, or a form that leads back to the page. */
export const namesView = (url: string): boolean => SURE_VIEW.test(url);

/** Whether it may be: `?version=2` can be an old revision, or another product's manual. */
export const mayNameView = (url: string): boolean => SURE_VIEW.test(url) || MAYBE_VIEW.test(url);

function isNoindex(page: Document, header = ''): boolean {
  const metas = page.text.match(/<meta\s[^<>]{0,300}noindex[^<>]{0,300}>/gi) ?? [];
  return /noindex/i.test(header) || metas.some((meta) => /name=["']?robots/i.test(meta));
}

/**
 * Whether a page is a variant whose text the site itself says is not worth having. `noindex` alone does not say so:
 * sites put it on the later pages of a listing, on new articles, and on everything.
 */
export function isAside(page: Document, robotsHeader?: string): boolean {
  const { url } = page;
  return (mayNameView(url) || (/\?.*&/.test(url) && !PAGED.test(url))) && isNoindex(page, robotsHeader);
}

/** Whether a page shows a document that has a URL of its own. */
export function isOtherView(page: Document, robotsHeader?: string): boolean {
  const { url } = page;
  const canonicalOf = (): string | undefined => page.root.css('link[rel=canonical]::attr(href)').get();
  if (/.{6}(?::\D|%3A)/i.test(url) && WIKI_TOOL.test(page.text)) return true;
  if (namesView(url)) {
    const own = url.replace(WAY_BACK, '&');
    if (namesView(own.replace(ALSO_REAL, '&')) || isNoindex(page, robotsHeader)) return true;
    if (namesView(own)) return !namesView(canonicalOf() ?? own);
    return page.root.css('input[type=password]').length > 0 && /log-?[io]n|sign.?(?:in|up)|regist/i.test(own);
  }
  const path = url.replace(/^[^/]*\/\/[^/]*|\?.*/g, '');
  if (path.endsWith('/print.html') && /mdbook/i.test(page.text) && page.text.includes('window.print')) return true;
  if (MAYBE_VIEW.test(url)) return isNoindex(page, robotsHeader);
  if (ALIAS.test(url)) return !ALIAS.test(canonicalOf() ?? url);
  if (!VIEW_PATH.test(path)) return false;
  if (isNoindex(page, robotsHeader)) return true;
  // A page about printing has itself, under some spelling, as its canonical URL.
  const canonical = canonicalOf();
  return canonical !== undefined && !VIEW_PATH.test(`/${canonical}`);
}
