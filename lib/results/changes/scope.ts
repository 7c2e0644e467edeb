import { allFinished } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import { type Crawl, withSeed } from '../../model/crawl.ts';
import type { Ledger } from '../../ports/ledger.ts';
import { readCrawl } from '../../state/crawls.ts';
import { shardPartitions } from '../../state/partitions.ts';
import type { Row } from '../../state/rows.ts';
import { signature } from './rules.ts';

const ROWS_SEARCHED_A_SHARD = 1000;

/** Format 1 kept a crawl's seeds only among its rows. Undefined unless all of them are found there. */
async function findSeeds(ledger: Ledger, { id, epoch }: Crawl): Promise<string | undefined> {
  const pages = await allFinished(
    shardPartitions(id, 'rows').map((partition) => ledger.list<Row>(partition, { limit: ROWS_SEARCHED_A_SHARD })),
  );
  const seeds = pages.flat().flatMap(({ value: { job } }) => (job.kind === 'seed' ? [job.urls] : []));
  return seeds.length === epoch ? seeds.reduce<string>(withSeed, '') : undefined;
}

/** Crawls of one spider have the same scope if they have the same arguments, seeds and DEPTH_LIMIT. A retry has its crawl's. */
export async function scopeOf(ledger: Ledger, crawl: Crawl, depthLimit = 0): Promise<string> {
  const first = (crawl.retryOf && (await readCrawl(ledger, crawl.retryOf.at(-1)!))) ?? crawl;
  const seeds = first.seeds ?? (await findSeeds(ledger, first)) ?? first.id;
  return `${sha1(signature(first.args)).slice(0, 8)}.${sha1(seeds, depthLimit).slice(0, 10)}`;
}
