// What the setting `CONTENT` adds to the built-in spider.
import { toError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import { hasExtension } from '../../content/links/extensions.ts';
import { isOtherView } from '../../content/links/views.ts';
import { DocumentRow } from '../../model/document.ts';
import { isPdf, markupOf } from '../../model/web/sniff.ts';
import type { SpiderContext } from '../context.ts';
import type { Output, SpiderMiddleware } from '../middleware.ts';
import { documentOf, extractedOf, type Response } from '../response/response.ts';

export const hasPdfName = hasExtension(['pdf']);

/** Whether an answer is worth reading to see if it is a PDF, which servers send under any type. */
export function mayBePdf(url: string, headers: Readonly<Record<string, string>>): boolean {
  return hasPdfName(url) || /pdf/i.test(`${headers['content-type']} ${headers['content-disposition']}`);
}

/** An error comes as output, so that a page whose content cannot be read still leads on. */
function documentRow(response: Response, { settings, stats }: SpiderContext): Output[] {
  const { url, status, headers, body, request } = response;
  const isDocument = isPdf(headers['content-type'], body) || markupOf(headers['content-type'], body) === 'html';
  if (request.callback !== 'parse' || status < 200 || status > 299 || !isDocument) return [];
  try {
    const isLinkedPage = response.depth > 0 && !isPdf(headers['content-type'], body);
    if (settings.skipOtherViews && isLinkedPage && isOtherView(documentOf(response), headers['x-robots-tag'])) {
      stats.inc('items_dropped/other view');
      return [];
    }
    const { content, anchors } = extractedOf(response);
    // Of the text and not the Markdown, so that copies match although their links differ.
    const hash = content.text === null ? null : sha1(content.text.replace(/\s{2,}|[^\S ]/g, ' '));
    return [DocumentRow({ url, status, ...content, content_hash: hash, anchors: [...anchors] })];
  } catch (error) {
    return [toError(error)];
  }
}

/** Adds a row of `documents` for each HTML page and PDF. */
export const storeDocuments: SpiderMiddleware = (response, next, spider) =>
  spider.settings.content
    ? next(response).then((output) => [...output, ...documentRow(response, spider)])
    : next(response);
