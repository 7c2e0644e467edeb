import { RequestError } from '../../model/request/errors.ts';
import { skipping, startOf } from './pieces.ts';

/** A login or error page, sent with status 200 in a feed's place, must not pass as a feed with nothing in it. */
export function refuseHtml(text: string, expected: string): void {
  if (/^\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html|head|body)[\s>]/i.test(text.slice(0, 1000))) {
    throw new RequestError('not a feed', `The server sent an HTML page, not ${expected}.`);
  }
}

const COMMENT_OR_TAG = /<!--[^]*?(?:-->|$)|<([\w:.-]+)/g;
const HTML_NAME = /^(?:html|head|body|br|b|p|div|font|pre|script|style|link|meta|table)$/i;
const ROOT_NAME = /^(?:urlset|sitemapindex|rss|feed|rdf:RDF)$/;

/** The text from its root element on. Scripts that make feeds print warnings before them, and templates wrap them in HTML. */
export function fromRoot(text: Iterable<string>): Iterable<string> {
  let isInHtml = false;
  for (const { 1: name, index } of startOf(text).matchAll(COMMENT_OR_TAG)) {
    if (name === undefined) continue;
    if (ROOT_NAME.test(name)) return skipping(text, index);
    if (!(isInHtml ||= HTML_NAME.test(name))) break;
  }
  return text;
}
