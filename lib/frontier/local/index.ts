import { allFinished } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { type FetchWork, type Frontier, Wait } from '../../worker/frontier.ts';
import { hostsToWake } from '../alarms.ts';
import { Gate } from '../gate.ts';
import { Outbox } from '../outbox.ts';
import { FETCH } from '../roles.ts';
import { type Folder, LocalHost } from './local-host.ts';

/** How often a process looks for other crawls. */
const LOOK_MS = 100;
const FORGOTTEN_AFTER_MS = 60_000;
const STARTUP_MS = 200;

/** The hosts of one crawl. */
class Hosts implements Folder {
  readonly gate = new Gate((name) => this.get(name));
  readonly unknownUntil: Promise<number>;
  readonly #ctx: CrawlContext;
  readonly #hasCompany: () => boolean;
  readonly #hosts = new Map<string, LocalHost>();
  #tidyAtSize = 1000;
  #isShared = false;
  #stopLooking: (() => void) | undefined;

  constructor(ctx: CrawlContext, hasCompany: () => boolean) {
    this.#ctx = ctx;
    this.#hasCompany = hasCompany;
    const { ledger, clock } = ctx.ports;
    const mark = {
      partition: crawlPartition(ctx.context.crawlId, 'alarms'),
      sort: '#begun',
      tag: 'begun',
      value: true,
    };
    // A crawl that was alone takes leases once it has noticed this one. A killed run of this one may have sent a request
    // at its last moment: to note each send would cost a write to disk.
    this.unknownUntil = hasCompany()
      ? ledger.put([mark]).then(() => clock.now() + 3 * LOOK_MS)
      : ledger.put([{ ...mark, if: 'absent' }]).then(([result]) => (result!.written ? 0 : clock.now()));
    this.unknownUntil.catch(() => {});
  }

  get(name: string): LocalHost {
    let host = this.#hosts.get(name);
    if (host) return host;
    if (this.#hosts.size >= this.#tidyAtSize) {
      const before = this.#ctx.ports.clock.now() - FORGOTTEN_AFTER_MS;
      for (const [other, { pacer }] of this.#hosts)
        if (pacer.active + pacer.queued === 0 && pacer.freeAt < before) this.#hosts.delete(other);
      this.#tidyAtSize += this.#hosts.size;
    }
    this.#hosts.set(name, (host = new LocalHost(this.#ctx, name, this)));
    return host;
  }

  isShared(): boolean {
    if (!this.#stopLooking) this.#look();
    return this.#isShared;
  }

  #look(): void {
    const wasShared = this.#isShared;
    this.#isShared = this.#hasCompany();
    this.#stopLooking = this.#ctx.ports.clock.after(LOOK_MS, () => this.#look());
    if (this.#isShared && !wasShared)
      for (const host of this.#hosts.values()) if (host.pacer.active + host.pacer.waiting > 0) host.keep();
  }

  /** Fetches a job, unless it would overtake a parked one of a higher priority. */
  async inOrder(job: PageJob, fetch: FetchWork['fetch']): ReturnType<FetchWork['fetch']> {
    const { request, priority = 0 } = job;
    const name = hostOf(new URL(request.url));
    if (priority < (this.get(name).bestParked ?? priority)) return new Wait(name);
    const result = await fetch(job, this.gate);
    const host = result instanceof Wait ? this.get(result.host) : undefined;
    if (host) host.bestParked = Math.max(priority, host.bestParked ?? priority);
    return result;
  }

  /** Gives up the leases, and leaves word of the delays that would outlast the start of the next command. */
  async close(): Promise<void> {
    this.#stopLooking?.();
    this.#stopLooking = () => {};
    this.#isShared = false;
    const soon = this.#ctx.ports.clock.now() + STARTUP_MS;
    for (const host of this.#hosts.values()) {
      await host.end();
      if (host.pacer.pace.nextAt > soon) await host.savePace();
    }
  }
}

/** The frontier of one process. `hasCompany` says whether other crawls are using the same ledger. Close it when done. */
export function localFrontier(hasCompany: () => boolean): Frontier & { close(): Promise<unknown> } {
  const all: Hosts[] = [];
  const hostsOf = (ctx: CrawlContext): Hosts => all[all.push(new Hosts(ctx, hasCompany)) - 1]!;
  return {
    role: FETCH,
    // Someone is watching.
    maxBackoffMs: 4000,
    // The claim of a killed process on the download would hold up its resume.
    sharesRobots: false,
    async dispatch(batch, { jobs, wakeUps, solo, fetch }) {
      const hosts = batch.once(hostsOf);
      const outbox = new Outbox(batch, (host, notBefore) => hosts.get(host).queue(notBefore));
      if (wakeUps.length > 0)
        for (const host of await hostsToWake(batch, wakeUps, Infinity)) await hosts.get(host).wake(batch);
      const isOrdered = batch.crawl.isRanked && !batch.crawl.stopping && !solo;
      const start: (job: PageJob) => ReturnType<typeof fetch> = (job) =>
        isOrdered ? hosts.inOrder(job, fetch) : fetch(job, hosts.gate);
      if (jobs.length === 1) outbox.add(jobs[0]!, await start(jobs[0]!));
      else await allFinished(jobs.map(async (job) => outbox.add(job, await start(job))));
      await outbox.flush();
    },
    close: () => allFinished(all.map((hosts) => hosts.close())),
  };
}
