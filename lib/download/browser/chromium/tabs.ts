import type { Browser as Chromium } from 'playwright-core';
import { Semaphore } from '../../../base/concurrency.ts';
import { UsageError } from '../../../base/errors.ts';
import { RequestError } from '../../../model/request/errors.ts';
import type { ResolvedSettings } from '../../../model/settings/settings.ts';
import type { Browser, PageVisit } from '../../../worker/browser.ts';
import { Assets } from './assets.ts';
import { launch, type Program } from './launch.ts';
import { Tab, tabKey } from './tab.ts';

/** A browser grows with each page, so it gives way to a new one after this many. */
const PAGES_A_BROWSER = { shared: 200, singleProcess: 25 };
/** Times that a page is started again when its browser dies. That is seldom its fault, so they use up no retry. */
const FREE_RESTARTS = 2;

/** One running browser. */
interface Instance {
  readonly started: Promise<Chromium>;
  readonly isSingleProcess: boolean;
  pagesLeft: number;
  tabs: number;
}

interface Seat {
  readonly key: string;
  readonly instance: Instance;
  tab?: Tab;
}

const isAlive = ({ started }: Instance): Promise<boolean> =>
  started.then(
    (browser) => browser.isConnected(),
    () => false,
  );

/** Renders pages in tabs that are used again, and starts, recycles and replaces the browsers that hold them. */
export class Tabs implements Pick<Browser, 'render' | 'close'> {
  readonly #find: (settings: ResolvedSettings) => Promise<Program>;
  readonly #assets = new Assets();
  readonly #instances = new Set<Instance>();
  /** The longest unused first. */
  #idle: Seat[] = [];
  #busy = 0;
  #turns: Semaphore | undefined;

  constructor(find: (settings: ResolvedSettings) => Promise<Program>) {
    this.#find = find;
  }

  render(visit: PageVisit): ReturnType<Browser['render']> {
    return (this.#turns ??= new Semaphore(visit.context.settings.renderConcurrency)).run(async () => {
      this.#busy++;
      try {
        return await this.#show(visit);
      } finally {
        this.#busy--;
      }
    });
  }

  async close(): Promise<void> {
    [this.#idle, this.#turns] = [[], undefined];
    await Promise.all(Array.from(this.#instances, (instance) => this.#stop(instance)));
  }

  async #show(visit: PageVisit, restarts = 0): ReturnType<Browser['render']> {
    const seat = await this.#seatFor(visit);
    const { instance } = seat;
    instance.pagesLeft--;
    try {
      seat.tab ??= await Tab.open(await instance.started, visit);
      const result = await seat.tab.show(visit, this.#assets);
      this.#idle.push(seat);
      return result;
    } catch (error) {
      // Closing the tab is a round trip, after which a browser that has died is known to have.
      if (!instance.isSingleProcess) await seat.tab?.close().catch(() => {});
      const hasDied = !(await isAlive(instance));
      if (hasDied) instance.pagesLeft = 0;
      await this.#vacate(seat);
      if (!hasDied) throw error;
      if (restarts < FREE_RESTARTS) return this.#show(visit, restarts + 1);
      await instance.started;
      throw new RequestError('browser crashed', 'The browser ended while it had this page.', { retryable: true });
    }
  }

  async #seatFor(visit: PageVisit): Promise<Seat> {
    const { settings, log } = visit.context;
    const key = tabKey(visit);
    const isUsable = (seat: Seat): boolean => seat.instance.pagesLeft > 0;
    const found = this.#idle.findLast((seat) => seat.key === key && isUsable(seat));
    const room = settings.renderConcurrency - this.#busy;
    const others = this.#idle.filter((seat) => seat !== found);
    this.#idle = room > 0 ? others.filter(isUsable).slice(-room) : [];
    const leaving = others.filter((seat) => !this.#idle.includes(seat));
    await Promise.all(leaving.map((seat) => this.#vacate(seat)));
    if (found) return found;

    const program = await this.#find(settings).catch((error: unknown) => {
      throw error instanceof UsageError ? new RequestError('no browser', error.message) : error;
    });
    let instance = [...this.#instances].find(({ isSingleProcess, pagesLeft }) => !isSingleProcess && pagesLeft > 0);
    if (!instance) {
      const { isSingleProcess = false } = program;
      const pagesLeft = PAGES_A_BROWSER[isSingleProcess ? 'singleProcess' : 'shared'];
      this.#instances.add((instance = { started: launch(program, log), isSingleProcess, pagesLeft, tabs: 0 }));
    }
    instance.tabs++;
    return { key, instance };
  }

  /** Closes a tab, and with it a browser that is to take no more pages. */
  async #vacate({ tab, instance }: Seat): Promise<void> {
    if (--instance.tabs === 0 && (instance.isSingleProcess || instance.pagesLeft <= 0)) return this.#stop(instance);
    await tab?.close().catch(() => {});
  }

  async #stop(instance: Instance): Promise<void> {
    this.#instances.delete(instance);
    await instance.started.then((browser) => browser.close()).catch(() => {});
  }
}
