import assert from 'node:assert/strict';
import { gunzipSync } from 'node:zlib';
import { groupBy } from '../../lib/base/collections.ts';
import type { Crawl } from '../../lib/model/crawl.ts';
import { currentRows } from '../support/stored.ts';
import type { Place } from './place.ts';
import { isFile } from './keeping.ts';
import { LEAF, type Page, passingLink, type Site } from './site.ts';

const isOpen = (tag: string) => tag === 'open' || tag === 'parsed';
const crawlOfRow = (partition: string) => /^(.*)#rows/.exec(partition)?.[1];

export function rowsOf(place: Place, crawl: string) {
  return place.ledger.entries().filter(({ partition }) => crawlOfRow(partition) === crawl);
}

/** Checks each write as it is made. A breach is kept in `place.bugs`, as a stage would swallow it if it were thrown. */
export function watch(place: Place, onCrawl: (crawl: Crawl, before?: Crawl) => void) {
  const finished = new Set<string>();
  const settled = new Set<string>();
  /** Rows that were claimed for a job that had already settled, and all that follows from those. */
  const needless = new Set<string>();
  const demand = (holds: boolean, breach: string) => {
    if (!holds) place.bugs.push(new Error(breach));
  };
  place.ledger.onWrite = (entry, before) => {
    const owner = crawlOfRow(entry.partition);
    if (owner) {
      // A worker with a repeated message may wake and claim a link that only its version of the page has.
      if (finished.has(owner)) demand(!before || isOpen(entry.tag), 'A row was settled after the finish.');
      if (!before && settled.has(`${owner} ${(entry.value as any).job.owner}`)) needless.add(`${owner} ${entry.sort}`);
      if (!before && needless.has(`${owner} ${(entry.value as any).job.owner}`)) needless.add(`${owner} ${entry.sort}`);
      if (!isOpen(entry.tag)) settled.add(`${owner} ${entry.sort}`);
      demand(!before || isOpen(before.tag), 'A settled row was changed.');
    }
    if (entry.partition !== 'crawls') return;
    const [crawl, earlier] = [entry.value as Crawl, before?.value as Crawl | undefined];
    if (earlier?.finish) {
      demand(JSON.stringify(crawl.finish) === JSON.stringify(earlier.finish), 'A finish was changed.');
    } else if (crawl.finish) {
      finished.add(crawl.id);
      const open = rowsOf(place, crawl.id).filter(({ tag }) => isOpen(tag));
      demand(
        open.every(({ sort }) => needless.has(`${crawl.id} ${sort}`)),
        'The crawl finished early.',
      );
    }
    onCrawl(crawl, earlier);
  };
  const put = place.store.put.bind(place.store);
  place.store.put = async (key, ...rest) => {
    const isLate = /^results\/\w+\//.test(key) && [...finished].some((id) => key.includes(id));
    const linesNow = () =>
      place.store.files.has(key) ? gunzipSync(place.store.files.get(key)!).toString().split('\n') : [];
    const before = new Set(isLate ? linesNow() : []);
    await put(key, ...rest);
    // A file may be written again without the lines of a write that did not settle its row.
    if (isLate)
      demand(
        linesNow().every((line) => before.has(line)),
        'Rows came after the finish.',
      );
  };
  place.onPublish = ({ crawl }) => demand(finished.has(crawl), 'An unfinished crawl was announced.');
}

const OUTCOMES: Partial<Record<Page['kind'], string>> = {
  redirect: 'done redirect',
  missing: 'failed http 404',
  throws: 'failed callback error',
  hangs: 'failed callback timeout',
  'kills-fetch': 'failed killed its worker',
  'kills-parse': 'failed killed its worker',
  'kills-pipeline': 'failed killed its worker',
};

/** The URL of each request that a crawl from these seeds must make. */
function reachable(site: Site, seeds: readonly string[]): string[] {
  const found = new Set(seeds);
  const repeated: string[] = [];
  for (const url of found) {
    const { kind, links, twice } = site.get(url) ?? LEAF;
    if (kind === 'redirect') found.add(links[0]!);
    if (OUTCOMES[kind] && kind !== 'kills-pipeline') continue;
    for (const link of links) found.add(link);
    if (twice) repeated.push(twice, twice);
  }
  return [...found, ...repeated].sort();
}

/** Checks a finished crawl's tables, as users see them, against the site. */
export async function checkResults(
  place: Place,
  crawl: Crawl,
  site: Site,
  seeds: string[],
  linksChange: boolean,
  mayRemember: boolean,
) {
  const requests = await place.rows('requests', crawl.id);
  const urls = requests.map(({ url }): string => url).sort();
  const ledgerIds = rowsOf(place, crawl.id).flatMap(({ tag, value: { job } }) =>
    job.kind === 'page' && !isOpen(tag) ? [job.id] : [],
  );
  const byText = (a: string, b: string) => a.localeCompare(b);
  const ids = requests.map(({ request_id }) => request_id);
  assert.deepEqual(ids.sort(byText), ledgerIds.sort(byText), 'Each request has one row in requests.');

  const lasting = urls.filter((url) => !/\/v\d$/.test(url) && !isFile(url));
  const wanted = reachable(site, seeds);
  if (!crawl.stopping) assert.deepEqual(lasting, wanted, 'Nothing is lost.');
  else
    assert.deepEqual(
      lasting.filter((url) => !wanted.includes(url)),
      [],
      'Nothing is made up.',
    );
  assert.equal(crawl.finish!.reason, crawl.stopping ?? 'finished');

  const facts = groupBy(await place.rows('facts', crawl.id), ({ request_id }) => request_id);
  const [tags, heldBack] = [new Set<string>(), new Set<string>()];
  for (const { url, request_id, outcome, reason } of requests) {
    const stored = facts.get(request_id) ?? [];
    const isSwept = crawl.stopping && reason === crawl.stopping;
    if (isSwept) assert.deepEqual(stored, [], 'A request that the stop swept away has no rows.');
    if (isSwept || isFile(url)) continue;
    const page = site.get(url) ?? LEAF;
    if (mayRemember && ['unchanged', 'remembered'].includes(reason)) {
      assert(page.kind !== 'changing' && !OUTCOMES[page.kind], `Only a sound page that is the same is unchanged.`);
      assert.deepEqual(stored, [], 'An unchanged page stores nothing.');
      if (page.tag) heldBack.add(page.tag);
      continue;
    }
    assert.equal([outcome, reason].join(' ').trim(), OUTCOMES[page.kind] ?? 'done', `The outcome of ${url}.`);
    const version = stored[0]?.version;
    assert.deepEqual(
      stored.map(({ url, version, index }) => ({ url, version, index })),
      Array.from({ length: OUTCOMES[page.kind] ? 0 : page.items }, (_, index) => ({ url, version, index })),
      'No row twice, and all of one version of a page.',
    );
    if (page.tag) tags.add(page.tag);
    if (page.kind === 'changing' && linksChange && !crawl.stopping) {
      assert(urls.includes(passingLink(url, version)), 'The links of the version that was stored were followed.');
    }
  }
  const storedTags = (await place.rows('tags', crawl.id)).map(({ tag }): string => tag).sort();
  // Either an unchanged page has kept its key, or another has stored it. `checkCurrent` finds it once either way.
  for (const tag of heldBack) tags[storedTags.includes(tag) ? 'add' : 'delete'](tag);
  assert.deepEqual(storedTags, [...(crawl.stopping ? new Set(storedTags) : tags)].sort(), 'One item a key.');
  const ended = (wanted: string) => requests.filter(({ outcome }) => outcome === wanted).length;
  const items =
    [...facts.values()].flat().length + storedTags.length + (await place.rows('checksums', crawl.id)).length;
  const { stats } = crawl.finish!;
  assert.deepEqual(
    [stats.scheduled, stats.done, stats.failed, stats.skipped, stats.items, stats.items],
    [
      requests.length,
      ended('done'),
      ended('failed'),
      ended('skipped'),
      items,
      requests.reduce((sum, row) => sum + row.items, 0),
    ],
    'The final counts are those of the tables.',
  );
  const settledBy = new Map(rowsOf(place, crawl.id).map(({ sort, value }) => [sort, value.write]));
  for (const { request_id, write_id } of [...requests, ...[...facts.values()].flat()])
    assert.equal(write_id, settledBy.get(request_id), 'The tables show the write that settled the row.');
}

/** After a crawl that was published and not stopped, each page that it reached has its current rows, once. */
export async function checkCurrent(place: Place, crawl: Crawl, site: Site, seeds: string[], isOnlyCrawl: boolean) {
  const current = groupBy(await currentRows(place.store, 'facts'), ({ url }) => url);
  const stored = groupBy(await place.rows('facts', crawl.id), ({ url }) => url);
  const tags = (await currentRows(place.store, 'tags')).map(({ tag }): string => tag);
  for (const url of reachable(site, seeds)) {
    const { kind, items, tag } = site.get(url) ?? LEAF;
    const version = stored.get(url)?.[0].version ?? 0;
    assert.deepEqual(
      (current.get(url) ?? []).map((row) => `${row.version} ${row.index}`).sort(),
      Array.from({ length: OUTCOMES[kind] ? 0 : items }, (_, index) => `${version} ${index}`),
      `The current rows of ${url} are those of the last crawl.`,
    );
    if (tag) assert(tags.includes(tag), 'A key that a page gives has a current row.');
  }
  if (isOnlyCrawl) assert.deepEqual(new Set(current.keys()), new Set(stored.keys()), 'No current row is made up.');
}
