import { onDomains } from '../../content/links/domains.ts';
import type { SpiderMiddleware } from '../middleware.ts';
import { dropRequests } from './drop-requests.ts';

/** Drops links to other domains before they cost a ledger row. */
export function offsiteLinks(domains: readonly string[]): SpiderMiddleware | undefined {
  if (domains.length === 0) return undefined;
  const isAllowed = onDomains(domains, 'allowedDomains');
  return dropRequests('offsite', ({ url, dontFilter }) => !dontFilter && URL.canParse(url) && !isAllowed(url));
}
