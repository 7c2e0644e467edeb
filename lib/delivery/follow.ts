import { sha1 } from '../base/hash.ts';
import { signature } from '../base/json.ts';
import type { Target } from '../model/destinations.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { Ports } from '../ports/ports.ts';
import { type Cursor, cursorKey, deleteUnneeded, editionsOf, type Run } from '../results/edition/cursors.ts';
import { readHead } from '../results/edition/head.ts';
import { type Edition, filesOf, readEdition } from '../results/edition/parts/edition.ts';
import type { Spider } from '../spider/spider.ts';
import { updateEntry } from '../state/entries.ts';
import type { Worker } from '../worker/worker.ts';
import { LostEdition } from './feed/difference.ts';
import { feedOf } from './feed/feed.ts';
import { countPublished, viewOf } from './feed/sites.ts';
import type { Sink } from './sinks/sink.ts';

/** A destination, while one worker holds its cursor. */
export interface Follower {
  readonly worker: Worker;
  readonly spider: Spider;
  readonly target: Target;
  /** It wants only news, and no first fill. */
  readonly skipsFill?: boolean;
  cursor: Cursor;
  isOutOfTime(): boolean;
}

export async function save(follower: Follower, change: Partial<Cursor>): Promise<void> {
  const { worker, spider, cursor } = follower;
  const next = { ...cursor, ...change };
  let isHeld = false;
  await updateEntry<Cursor>(worker.ports, cursorKey(spider.name, cursor.name), (found) => {
    isHeld = found?.lease?.token === cursor.lease!.token;
    return isHeld ? next : undefined;
  });
  if (!isHeld && next.lease) throw new Error('It was forgotten, or taken over by another worker, during the delivery.');
  follower.cursor = next;
  for (const edition of editionsOf(cursor))
    if (!editionsOf(next).includes(edition)) await release(worker.ports, spider.name, edition);
}

/** Deletes the files that were kept only for a cursor that has now left this edition. */
export async function release(ports: Ports, spider: string, name: string): Promise<void> {
  // The head is read before the other cursors: one that takes an edition later takes this one or a newer.
  const head = await readEdition(ports.store, spider, (await readHead(ports, spider)).latest?.edition);
  // One that has itself been replaced may have lost its file, and then does not tell which files are in use.
  if (head.shelves.length === 1) return;
  const used = new Set([...filesOf(head), ...head.retired]);
  const left = filesOf(await readEdition(ports.store, spider, name)).filter((key) => !used.has(key));
  await deleteUnneeded(ports, spider, left);
}

/** Records a run to the latest edition. If that is still the latest afterwards, no publisher can have missed the record. */
async function beginRun(follower: Follower): Promise<void> {
  const { ports } = follower.worker;
  const { sites } = follower.cursor;
  for (;;) {
    const { edition, published_id: crawl } = (await readHead(ports, follower.spider.name)).latest!;
    if (follower.cursor.sending?.edition === edition) return;
    const published = await countPublished(ports, follower.spider.name, edition, sites);
    await save(follower, {
      sending: {
        token: uniqueToken(ports.clock),
        edition: edition!,
        crawl: crawl!,
        position: [0, 0],
        sites,
        published,
      },
    });
  }
}

/** The edition that this one replaced, whose file is the first that it retired. */
const predecessorOf = ({ name, retired }: Edition): string => /([^/]+)\.json\.gz$/.exec(retired[0] ?? '')?.[1] ?? name;

/** Sends what is left of the cursor's run. */
async function send(follower: Follower, sink: Sink): Promise<'done' | 'lost' | 'later'> {
  const { worker, spider, target, cursor } = follower;
  const { store } = worker.ports;
  const [run, taken] = [cursor.sending!, cursor.taken];
  const read = async (name?: string): Promise<Edition> => {
    const edition = await readEdition(store, spider.name, name);
    if (name && edition.shelves.length === 1 && !(await store.get(filesOf(edition)[0]!))) throw new LostEdition(name);
    return edition;
  };
  const to = await read(run.edition);
  if (!taken && follower.skipsFill) {
    const edition = await read(predecessorOf(to)).catch(() => to);
    await save(follower, { taken: { ...run, edition: edition.name } });
    return send(follower, sink);
  }
  const feed = await feedOf(store, spider, target, await viewOf(store, to, run.sites), run.sites);
  return sink.send({
    spider: spider.name,
    sender: cursor.sender!,
    run,
    taken,
    tables: feed.tables,
    stepsFrom: async (from) => feed.stepsFrom(await viewOf(store, await read(from?.edition), from?.sites)),
    savePosition: (position) => save(follower, { sending: { ...run, position } }),
    isOutOfTime: () => follower.isOutOfTime(),
  });
}

function moveTo(follower: Follower, place: string): Promise<void> {
  const { place: last, sender, taken, sending, former } = follower.cursor;
  const fresh = { place, sender: uniqueToken(follower.worker.ports.clock), taken: undefined, sending: undefined };
  if (former?.place === place) return save(follower, { ...fresh, ...former, former: undefined });
  return save(follower, { ...fresh, former: former ?? (taken && { place: last, sender, taken, sending }) });
}

/** Brings a destination to the latest edition. False if time ran out first. */
export async function follow(follower: Follower, sink: Sink): Promise<boolean> {
  const { worker, spider, target } = follower;
  const place = sha1(JSON.stringify([sink.place, target.table, target.chunks]));
  if (follower.cursor.place !== place) await moveTo(follower, place);
  for (;;) {
    if (!follower.cursor.sending) await beginRun(follower);
    const run: Run = follower.cursor.sending!;
    const latest = async (): Promise<string | undefined> => (await readHead(worker.ports, spider.name)).latest?.edition;
    const outcome = await send(follower, sink).catch(async (error: unknown) => {
      // With its editions gone it can only start from nothing, which is no use if the latest is the one that lacks a file.
      if (error instanceof LostEdition && error.edition !== (await latest())) return 'lost';
      throw error;
    });
    if (outcome === 'later') return false;
    // One that takes no first fill would start again from the edition before, which may be the one that is lost.
    await save(follower, {
      taken: outcome === 'done' || follower.skipsFill ? run : undefined,
      sending: undefined,
      former: undefined,
    });
    const hasAll = signature(run.sites ?? null) === signature(follower.cursor.sites ?? null);
    if (outcome === 'done' && hasAll && run.edition === (await latest())) return true;
  }
}
