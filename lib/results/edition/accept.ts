import { UsageError } from '../../base/errors.ts';
import type { Crawl } from '../../model/crawl.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { acceptedKey, askForSweep, crawlKey } from '../../state/crawls.ts';
import { readEntry, untilWon } from '../../state/entries.ts';
import { isSuperseded } from './publish.ts';
import { readScope, withRetried } from './scope.ts';

async function refusalOf({ ledger }: Ports, crawl: Crawl): Promise<string | undefined> {
  const { finish, notified, changes, plan, spider } = crawl;
  if (!finish || !notified) return 'it has not finished';
  if (changes) return 'it has been published';
  if (!plan || plan.isOff) return 'it did not track changes, as with TRACK_CHANGES=false or a replay';
  const isOld = isSuperseded(await readScope(ledger, spider, plan.scope), await withRetried(ledger, crawl));
  return isOld ? 'a later crawl of the same scope has been published, and its rows are newer' : undefined;
}

/** Has a held or failed crawl's next sweep publish it and announce it again. It keeps its problems if it is overtaken meanwhile. */
export async function acceptCrawl(ports: Ports, id: string): Promise<Crawl> {
  const accepted = await untilWon(ports, 'the crawl', async () => {
    const entry = await readEntry<Crawl>(ports.ledger, crawlKey(id));
    if (!entry) throw new UsageError(`There is no crawl ${id}. "dragline crawls" lists them.`);
    if (entry.value.accepted && !entry.value.notified) return entry.value;
    const refusal = await refusalOf(ports, entry.value);
    if (refusal) throw new UsageError(`Crawl ${id} cannot be published: ${refusal}.`);
    const value: Crawl = { ...entry.value, accepted: true, changes: undefined, notified: undefined };
    const tag = uniqueToken(ports.clock);
    const writes = [
      { ...crawlKey(id), tag, value, if: [entry.tag] },
      { ...acceptedKey(id), tag, value: value.spider },
    ];
    return (await ports.ledger.transact(writes)) ? value : undefined;
  });
  await askForSweep(ports, accepted);
  return accepted;
}
