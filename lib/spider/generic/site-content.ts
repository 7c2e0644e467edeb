// What the setting `CONTENT` adds to the built-in spider.
import { toError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import { isOtherView } from '../../content/links/views.ts';
import { DocumentRow } from '../../model/document.ts';
import { MAX_ROW_BYTES } from '../../model/item.ts';
import { RequestError } from '../../model/request/errors.ts';
import { markupOf } from '../../model/web/sniff.ts';
import type { SpiderContext } from '../context.ts';
import type { Output, SpiderMiddleware } from '../middleware.ts';
import { formatIn } from '../response/extract.ts';
import { hasDocumentName, hasTextName } from '../response/format.ts';
import { documentOf, extractedOf, type Response } from '../response/response.ts';

/** Whether an answer is worth reading to see if it is a document, which servers send under any type. */
export function mayBeDocument(url: string, headers: Readonly<Record<string, string>>): boolean {
  const told = `${headers['content-type']} ${headers['content-disposition']}`;
  return (
    hasDocumentName(url) ||
    /pdf|officedocument|markdown|\.(?:doc|ppt|xls)x\b/i.test(told) ||
    (told.startsWith('text/plain') && isProseName(url))
  );
}

/** Code, data and checksums are sent as plain text too. */
const isProseName = (url: string): boolean => hasTextName(url) || !/\.[a-z]\w*$/i.test(new URL(url).pathname);

const stemOf = (url: string): string =>
  new URL(url).pathname.replace(/(?:\/index)?(?:\.(?:html?|md|markdown|rst|txt))*\/?$/, '');

/** Whether a link leads to the text that its own page, or the whole site, was made from. */
export function isSourceOf(url: string, page: string): boolean {
  return hasTextName(url) && (/\/_sources\/|\/llms(?:-\w+)?\.txt$/.test(url) || stemOf(url) === stemOf(page));
}

function isDocument(response: Response): boolean {
  const format = formatIn(response);
  if (format === 'html') return markupOf(response.headers['content-type'], response.body) === 'html';
  return format === 'text' ? isProseName(response.url) : format !== undefined;
}

/** Room in a row for its URL, its hash and the columns that every table has. */
const REST_OF_ROW = 100_000;

/** A piece at a time, as a copy of a large text would stay until it is collected. */
function jsonBytes(text: string): number {
  let bytes = 0;
  for (let at = 0; at < text.length; at += 30_000)
    bytes += Buffer.byteLength(JSON.stringify(text.slice(at, at + 30_000)));
  return bytes;
}

/** A row that was refused later would leave its request counted as a success. */
function assertStorable(fields: readonly (string | null)[]): void {
  // No character takes more than six bytes of JSON.
  if (fields.reduce((sum, field) => sum + 6 * (field?.length ?? 0), 2 * REST_OF_ROW) < MAX_ROW_BYTES) return;
  const bytes = fields.reduce((sum, field) => sum + jsonBytes(field ?? ''), REST_OF_ROW);
  if (bytes > MAX_ROW_BYTES)
    throw new RequestError('too large', `The document takes ${bytes} bytes, and a row may take ${MAX_ROW_BYTES}.`);
}

/** An error comes as output, so that a page whose content cannot be read still leads on. */
function documentRow(response: Response, { settings, stats }: SpiderContext): Output[] {
  const { url, status, headers, request } = response;
  if (request.callback !== 'parse' || status < 200 || status > 299 || !isDocument(response)) return [];
  try {
    const page = formatIn(response) === 'html' ? documentOf(response) : undefined;
    if (settings.skipOtherViews && page && response.depth > 0 && isOtherView(page, headers['x-robots-tag'])) {
      stats.inc('items_dropped/other view');
      return [];
    }
    const extract = () => extractedOf(response, { keep: settings.contentKeep, drop: settings.contentDrop });
    const { content, anchors } = page ? page.inPassing(extract) : extract();
    assertStorable([...Object.values(content), JSON.stringify(anchors)]);
    // Of the text and not the Markdown, so that copies match although their links differ.
    const hash = content.text === null ? null : sha1(content.text.replace(/\s{2,}|[^\S ]/g, ' '));
    return [DocumentRow({ url, status, ...content, content_hash: hash, anchors: [...anchors] })];
  } catch (error) {
    return [toError(error)];
  }
}

/** Adds a row of `documents` for each HTML page and document. */
export const storeDocuments: SpiderMiddleware = (response, next, spider) =>
  spider.settings.content
    ? next(response).then((output) => [...output, ...documentRow(response, spider)])
    : next(response);
