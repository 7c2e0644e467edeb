import { allFinished } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { hostOf } from '../../model/web/host-name.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';
import { type FetchWork, type Frontier, Wait } from '../../worker/frontier.ts';
import { hostsToWake } from '../alarms.ts';
import { afterWait, sendOn } from '../outcomes.ts';
import { gateTo } from '../pacer.ts';
import { park } from '../parking.ts';
import { type Folder, LocalHost, LOOK_MS } from './local-host.ts';

const FORGOTTEN_AFTER_MS = 60_000;
const STARTUP_MS = 200;

/** The hosts of one crawl. */
class Hosts implements Folder {
  readonly gate = gateTo((name) => this.#get(name).pacer);
  readonly unknownUntil: number;
  isShared = false;
  isClosed = false;
  readonly #ctx: CrawlContext;
  readonly #hosts = new Map<string, LocalHost>();
  #tidyAtSize = 1000;
  #stopLooking!: () => void;

  constructor(ctx: CrawlContext, hasCompany: () => boolean, isResumed: boolean) {
    this.#ctx = ctx;
    this.#look(hasCompany);
    const now = ctx.ports.clock.now();
    // A crawl that was alone takes leases once it has noticed this one. A killed run of this one may have sent a request
    // at its last moment: to note each send would cost a write to disk.
    this.unknownUntil = this.isShared ? now + 3 * LOOK_MS : isResumed ? now : 0;
  }

  #get(name: string): LocalHost {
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

  #look(hasCompany: () => boolean): void {
    const wasShared = this.isShared;
    this.isShared = hasCompany();
    this.#stopLooking = this.#ctx.ports.clock.after(LOOK_MS, () => this.#look(hasCompany));
    if (this.isShared && !wasShared) for (const host of this.#hosts.values()) host.onChange();
  }

  /** A local batch is one request, or many that are only skipped, so there are no calls to share. */
  dispatch(batch: BatchContext, work: FetchWork): Promise<unknown> {
    const { jobs, wakeUps } = work;
    if (jobs.length === 1 && wakeUps.length === 0) return this.#fetch(batch, jobs[0]!, work);
    return hostsToWake(batch, wakeUps, Infinity).then(async (woken) => {
      for (const host of woken) await this.#get(host).wake(batch);
      await allFinished(jobs.map((job) => this.#fetch(batch, job, work)));
    });
  }

  /** Fetches a job, unless it would overtake a parked one of a higher priority. */
  async #fetch(batch: BatchContext, job: PageJob, { solo, fetch }: FetchWork): Promise<void> {
    const { request, priority = 0 } = job;
    const isOrdered = batch.crawl.isRanked && !batch.crawl.stopping && !solo;
    const own = isOrdered ? this.#get(hostOf(new URL(request.url))) : undefined;
    const result = priority < (own?.bestParked ?? priority) ? new Wait(own!.pacer.host) : await fetch(job, this.gate);
    if (!(result instanceof Wait)) return result && (await sendOn(batch, result));
    const host = this.#get(result.host);
    if (isOrdered) host.bestParked = Math.max(priority, host.bestParked ?? priority);
    await park(batch, result.host, [afterWait(job, result)]);
    await host.queue(result.notBefore);
  }

  /** Gives up the leases, and leaves word of the delays that would outlast the start of the next command. */
  async close(): Promise<void> {
    this.#stopLooking();
    [this.isShared, this.isClosed] = [false, true];
    const soon = this.#ctx.ports.clock.now() + STARTUP_MS;
    for (const host of this.#hosts.values()) {
      await host.sharing;
      if (host.pacer.pace.nextAt > soon) await host.savePace();
    }
  }
}

/** The frontier of one process. `hasCompany` says whether other crawls are using the same ledger. Close it when done. */
export function localFrontier(hasCompany: () => boolean, isResumed = false): Frontier & { close(): Promise<unknown> } {
  const all: Hosts[] = [];
  const hostsOf = (ctx: CrawlContext): Hosts => all[all.push(new Hosts(ctx, hasCompany, isResumed)) - 1]!;
  return {
    stage: 'fetch',
    // Someone is watching.
    maxBackoffMs: 4000,
    // The claim of a killed process on the download would hold up its resume.
    sharesRobots: false,
    dispatch: (batch, work) => batch.once(hostsOf).dispatch(batch, work),
    close: () => allFinished(all.map((hosts) => hosts.close())),
  };
}
