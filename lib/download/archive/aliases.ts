import { mapLimited } from '../../base/concurrency.ts';
import { archivePrefix } from '../../model/archive.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { appendOrPut, readBody, type Store } from '../../ports/store.ts';

// A request that held a cookie's value is made anew, in a reparse, from a page that has only a label in its place.
// Its fingerprint is then another, which is kept here with the id of the job that it stands for.

export type Alias = readonly [fingerprint: string, job: string];

const READS_AT_ONCE = 32;

export async function addAliases({ store, clock }: Ports, crawl: string, aliases: readonly Alias[]): Promise<void> {
  const lines = aliases.map((alias) => `${alias.join(' ')}\n`).join('');
  if (lines)
    await appendOrPut(store, `${archivePrefix(crawl, 'aliases')}${uniqueToken(clock)}.txt`, Buffer.from(lines));
}

export async function readAliases(store: Store, crawl: string): Promise<Alias[]> {
  const keys: string[] = [];
  for await (const key of store.list(archivePrefix(crawl, 'aliases'))) keys.push(key);
  const aliases: Alias[] = [];
  await mapLimited(keys, READS_AT_ONCE, async (key) => {
    const text = Buffer.from(await readBody(store, { key })).toString();
    // A kill may have cut the last line short.
    for (const [, print, job] of text.matchAll(/^(\w+) (.+)\n/gm)) aliases.push([print!, job!]);
  });
  return aliases;
}
