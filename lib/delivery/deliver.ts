import { allFinished } from '../base/concurrency.ts';
import { toError } from '../base/errors.ts';
import type { Plan } from '../model/crawl.ts';
import { type Target, targetNamed, targetsOf } from '../model/destinations.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { Ledger } from '../ports/ledger.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import { type Cursor, cursorKey, type Sites } from '../results/edition/cursors.ts';
import { readHead } from '../results/edition/head.ts';
import { shorten } from '../results/export/text.ts';
import type { Spider } from '../spider/spider.ts';
import { DELIVERY_FAILED } from './bookings.ts';
import { updateEntry } from '../state/entries.ts';
import type { Worker } from '../worker/worker.ts';
import { stackFlag, tryAlert, watcherOf } from './alerts.ts';
import { latestSite, siteOf } from './feed/sites.ts';
import { follow, type Follower, save } from './follow.ts';
import { Secrets } from './sinks/sink.ts';
import { openSink } from './sinks/open.ts';
import { AskedToWait } from './sinks/post.ts';

export { alertOfCrawl } from './alerts.ts';

const MAX_CAUSE_LENGTH = 400;
/** For what a dead worker had already sent to arrive. */
const LEASE_MARGIN_MS = 10_000;

export interface Order {
  readonly spider: Spider;
  /** More destinations, as `--to` names them. */
  readonly to: readonly string[];
  /** The crawl or command that asks. Each destination is tried once for it, however many turns the others take. */
  readonly id: string;
  /** Of the crawl that asks. */
  readonly plan?: Plan;
  readonly isOutOfTime: () => boolean;
}

/** Carries an error of the ledger or the store, which is no fault of a destination: the whole visit is tried again. */
class OwnFault extends Error {}

function markingFaults(ports: WorkerPorts): WorkerPorts {
  const { ledger, store } = ports;
  const mark = (cause: unknown): never => {
    throw new OwnFault(toError(cause).message, { cause });
  };
  return {
    ...ports,
    ledger: {
      ...ledger,
      get: <V>(...given: Parameters<Ledger['get']>) => ledger.get<V>(...given).catch(mark),
      list: <V>(...given: Parameters<Ledger['list']>) => ledger.list<V>(...given).catch(mark),
      put: (writes) => ledger.put(writes).catch(mark),
    },
    store: {
      ...store,
      get: (key, range) => store.get(key, range).catch(mark),
      delete: (keys) => store.delete(keys).catch(mark),
      async *list(prefix) {
        try {
          yield* store.list(prefix);
        } catch (error) {
          mark(error);
        }
      },
    },
  };
}

/** Undefined if time ran out. */
async function attempt(follower: Follower): Promise<Pick<Cursor, 'failure'> | undefined> {
  const { worker, spider, target, cursor } = follower;
  const now = worker.ports.clock.now();
  if ((cursor.failure?.notBefore ?? 0) > now) return { failure: cursor.failure };
  const secrets = new Secrets(worker.ports);
  try {
    const sink = await openSink(worker, spider.name, target, secrets);
    return (await follow(follower, sink).finally(() => sink.close?.())) ? { failure: undefined } : undefined;
  } catch (thrown) {
    if (thrown instanceof OwnFault) {
      await save(follower, { lease: undefined }).catch(() => {});
      throw thrown.cause;
    }
    const error = toError(thrown) as NodeJS.ErrnoException;
    const cause = shorten(secrets.hide(error.message || String(error.code)), MAX_CAUSE_LENGTH);
    const notBefore = error instanceof AskedToWait ? error.until : undefined;
    return { failure: { message: cause.replace(/\.?$/, '.'), since: cursor.failure?.since ?? now, notBefore } };
  }
}

function problemOf(worker: Worker, { spider, to }: Order, { name, failure }: Cursor): string | undefined {
  const command = `dragline deliver ${spider.name}${to.length > 0 ? ' --to URL' : ''}${stackFlag(worker)}`;
  const way = stackFlag(worker) ? 'The stack will try again by itself' : 'The next crawl will catch up';
  return (
    failure &&
    `${DELIVERY_FAILED}${name} failed: ${failure.message} The rows stay published. ${way}, or run: ${command}`
  );
}

/** Gives the cursor once it has been tried, or undefined if that has to go on later. */
async function deliverTo(
  worker: Worker,
  order: Order,
  target: Target,
  skipsFill: boolean,
  site: Sites | undefined,
): Promise<Cursor | undefined> {
  const { ports } = worker;
  const { spider, id, isOutOfTime } = order;
  const { name } = target;
  const now = ports.clock.now();
  const lease = {
    token: uniqueToken(ports.clock),
    until: ports.outlets?.whileAlone ? 0 : now + ports.remainingMs() + LEASE_MARGIN_MS,
  };
  // Each crawl that names it adds its own site. A command adds none, unless the destination is new.
  const sitesAfter = (old?: Sites): Sites | undefined => site && (order.plan ? { ...old, ...site } : (old ?? site));
  const cursor = (await updateEntry<Cursor>(ports, cursorKey(spider.name, name), (found) =>
    found?.triedFor === id || (found?.lease?.until ?? 0) > now
      ? undefined
      : { ...found, name, lease, sites: sitesAfter(found?.sites) },
  ))!;
  if (cursor.lease?.token !== lease.token) return cursor.triedFor === id ? cursor : undefined;
  const follower: Follower = {
    worker: { ...worker, ports: markingFaults(ports) },
    spider,
    target,
    skipsFill,
    cursor,
    isOutOfTime,
  };
  const outcome = await attempt(follower);
  if (order.plan && outcome && !outcome.failure && !skipsFill)
    ports.log('INFO', `Delivered to ${name}.`, { crawl: id });
  let { isAlerted = false } = cursor;
  if (outcome && isAlerted !== Boolean(outcome.failure)) {
    const problem = problemOf(worker, order, { name, ...outcome });
    const line = problem ?? `${DELIVERY_FAILED}${name} has recovered and caught up. There is nothing to do.`;
    if (await tryAlert(worker, spider, [`Spider ${spider.name}: ${line}`])) isAlerted = !isAlerted;
  }
  await save(follower, { ...(outcome && { ...outcome, triedFor: id }), isAlerted, lease: undefined });
  return outcome && follower.cursor;
}

/** The URL to which it takes every table. A secret that cannot be read fails its own destination later. */
async function addressOf(ports: WorkerPorts, target: Target): Promise<string | undefined> {
  if (!('url' in target) || target.table || target.chunks) return undefined;
  return new Secrets(ports).read(target.url).catch(() => undefined);
}

/**
 * Brings a spider's destinations to its latest edition, side by side. Gives a problem for each that failed, or undefined
 * if any has to go on later.
 */
export async function deliver(worker: Worker, order: Order): Promise<string[] | undefined> {
  const { ports } = worker;
  const { whileAlone = (_, work) => work() } = ports.outlets!;
  const { spider } = order;
  const { latest } = await readHead(ports, spider.name);
  if (!latest?.edition) return [];
  const site = spider.name !== 'site' ? undefined : order.plan ? siteOf(order.plan) : await latestSite(ports, latest);
  const watcher = watcherOf(worker, spider);
  let targets: Target[];
  const named = new Set<Target>();
  try {
    targets = targetsOf([...(spider.destinations ?? []), ...(watcher ? [watcher] : [])]);
    for (const text of order.to) {
      const target = await targetNamed(text, (name) => ports.secret(name));
      if (targets.some(({ name }) => name === target.name)) continue;
      // Under two names, a database would have two deliveries undo each other, and a webhook get each change twice.
      const [address, ...others] = await Promise.all([target, ...targets].map((each) => addressOf(ports, each)));
      if (address !== undefined && others.includes(address)) continue;
      targets.push(target);
      named.add(target);
    }
  } catch (error) {
    return [`${DELIVERY_FAILED}its destinations failed: ${toError(error).message}`];
  }
  const cursors = await allFinished(
    targets.map((target) => {
      const { partition, sort } = cursorKey(spider.name, target.name);
      return whileAlone(`#${partition}/${sort}`, () =>
        deliverTo(worker, order, target, target === watcher, named.has(target) ? site : undefined),
      );
    }),
  );
  if (cursors.includes(undefined)) return undefined;
  return cursors.flatMap((cursor) => problemOf(worker, order, cursor!) ?? []);
}
