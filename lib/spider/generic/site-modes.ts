// What the arguments `list` and `products` add to the built-in spider.
import { toError } from '../../base/errors.ts';
import { ProductRow } from '../../model/document.ts';
import { sessionIdRemover } from '../../model/web/session-ids.ts';
import { markupOf } from '../../model/web/sniff.ts';
import { withoutTracking } from '../../model/web/tracking.ts';
import type { Output, SpiderMiddleware } from '../middleware.ts';
import type { Response } from '../response/response.ts';
import { readListing } from './site-list.ts';

/** An error comes as output, so that a page whose rows cannot be read still leads on. */
function modeOutput(response: Response, spider: Parameters<SpiderMiddleware>[2]): Output[] {
  const { args, settings } = spider;
  const { status, headers, body, request } = response;
  if (request.callback !== 'parse' || status < 200 || status > 299) return [];
  if (markupOf(headers['content-type'], body) !== 'html') return [];
  try {
    const product = args.products ? response.product() : null;
    const records = args.list ? [...readListing(response, spider)] : [];
    if (!product) return records;
    const url = withoutTracking(product.url, sessionIdRemover(settings.dupefilterSessionParams));
    return [...records, ProductRow({ ...product, url })];
  } catch (error) {
    return [toError(error)];
  }
}

/** Adds a listing's records and its next page, or the product that a page is about. */
export const storeModeRows: SpiderMiddleware = (response, next, spider) =>
  spider.args.list || spider.args.products
    ? next(response).then((output) => [...output, ...modeOutput(response, spider)])
    : next(response);
