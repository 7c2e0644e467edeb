import { detached } from '../../base/collections.ts';
import type { Plan } from '../../model/crawl.ts';
import { MODE_TYPES } from '../../model/document.ts';
import type { Ports } from '../../ports/ports.ts';
import type { Store } from '../../ports/store.ts';
import type { Sites } from '../../results/edition/cursors.ts';
import { pageIn } from '../../results/edition/pages.ts';
import { type Edition, editionNumber, ID_DIGITS, partNames, readEntries } from '../../results/edition/parts/edition.ts';
import { type Scope, scopeKey } from '../../results/edition/scope.ts';
import type { Latest } from '../../results/files/latest.ts';
import { readCrawl } from '../../state/crawls.ts';
import { LostEdition, shelfOf, type View } from './difference.ts';

// The built-in spider's edition holds unrelated sites, and `--to` must not hand over those that it was not given for.

export function siteOf({ scope, tables }: Pick<Plan, 'scope' | 'tables'>): Sites {
  return { [scope]: MODE_TYPES.find((mode) => tables.some(({ table }) => table === mode.table))?.table ?? '' };
}

/** A crawl that was migrated has no plan. */
export async function latestSite({ ledger }: Ports, { crawl_id: id, scope }: Latest): Promise<Sites> {
  return siteOf((await readCrawl(ledger, id))?.plan ?? { scope, tables: [] });
}

/** The crawls that were published up to the spider's latest edition, or only those of some sites. */
export async function countPublished(
  { ledger }: Ports,
  spider: string,
  latest?: string,
  sites?: Sites,
): Promise<number> {
  if (!sites) return editionNumber(latest);
  const keys = Object.keys(sites).map((scope) => scopeKey(spider, scope));
  const scopes = await ledger.get<Scope>(keys, { consistent: true });
  return scopes.reduce((sum, scope) => sum + (scope?.value.published ?? 0), 0);
}

export async function viewOf(store: Store, edition: Edition, sites: Sites | undefined): Promise<View> {
  if (!sites) return edition;
  const pages = new Set<string>();
  for (const part of partNames(shelfOf(edition, ''))) {
    const entries = await readEntries(store, edition.spider, '', part);
    if (entries.length === 0) throw new LostEdition(edition.name);
    for (const entry of entries)
      if (Object.keys(pageIn(entry).seen).some((scope) => Object.hasOwn(sites, scope)))
        pages.add(detached(entry.slice(0, ID_DIGITS)));
  }
  return { ...edition, pages };
}
