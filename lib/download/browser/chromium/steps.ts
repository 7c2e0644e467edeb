import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { describeError, toError } from '../../../base/errors.ts';
import { IgnoreRequest, PortError, RequestError, RetryRequest } from '../../../model/request/errors.ts';
import type { PageVisit } from '../../../worker/browser.ts';
import type { Quiet } from './quiet.ts';
import { BEGIN_SCROLL, HEIGHTS, SCROLL_ON } from './scroll.ts';
import { Redirected, type Traffic } from './traffic.ts';

/** The part of a page's time that one wait for quiet may take, so that a page that never rests still ends well. */
const QUIET_SHARE = 1 / 3;
/** How long a page that shows nothing is given to start, as its script may be waiting on a timer. */
const BLANK_MS = 3000;
const STEP_WAIT_MS = 3000;
const DEFAULT_ROUNDS = 50;
/** Rounds in a row that must bring nothing. Some pages wait a while before they answer a scroll. */
const EMPTY_ROUNDS = 2;
/** The part of a page's time that is kept from scrolling, to read the page in. */
const RESERVE_SHARE = 0.15;

const EXTENT = `document.getElementsByTagName('*').length + ' ' + document.body?.textContent.length + ' ' + ${HEIGHTS}`;

/** Takes a page that has begun to load through what its request asks for. */
export class Steps {
  /** What the page is at, to complete "It was still …" if its time runs out. */
  doing = 'loading or running its scripts';
  readonly #page: Page;
  readonly #visit: PageVisit;
  readonly #traffic: Traffic;
  readonly #quiet: Quiet;
  readonly #timeoutMs: number;
  readonly #lastRoundAt: number;

  constructor(page: Page, visit: PageVisit, traffic: Traffic, quiet: Quiet, timeoutMs: number) {
    this.#page = page;
    this.#visit = visit;
    this.#traffic = traffic;
    this.#quiet = quiet;
    this.#timeoutMs = timeoutMs;
    this.#lastRoundAt = Date.now() + timeoutMs * (1 - RESERVE_SHARE);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { plan, act, request } = this.#visit;
    const { waitFor, scroll, loadMore, capture, screenshot } = plan;
    if (waitFor === undefined || act) await this.#settle(BLANK_MS);
    if (act) await this.#act(() => act(this.#page, signal));
    // An error page will never have it.
    if (waitFor !== undefined && this.#traffic.document.status < 300) await this.#waitFor(waitFor);
    const url = this.#page.url();
    if (!act && url !== request.url && (await this.#visit.isRedirect(url, true))) throw new Redirected(url);
    if (act ? waitFor === undefined : waitFor !== undefined && (capture ?? screenshot)) await this.#settle();
    if (scroll || loadMore !== undefined) await this.#extend();
    this.doing = 'running its scripts';
  }

  #settle(blankMs?: number): Promise<void> {
    const leftMs = this.#lastRoundAt - Date.now();
    const blank = blankMs === undefined ? undefined : { capMs: leftMs, quietMs: blankMs };
    return this.#quiet.wait(Math.min(this.#timeoutMs * QUIET_SHARE, leftMs), blank);
  }

  async #act(act: () => Promise<unknown>): Promise<void> {
    this.doing = `in the action "${this.#visit.plan.action}"`;
    this.#traffic.isDriven = true;
    try {
      await act();
    } catch (error) {
      if ([RequestError, IgnoreRequest, RetryRequest, PortError].some((type) => error instanceof type)) throw error;
      throw new RequestError('action error', describeError(toError(error)), { cause: error });
    }
  }

  /** With `auto`, pages of the same callback may rightly lack it, so the page is then taken as it is. */
  async #waitFor(selector: string): Promise<void> {
    this.doing = `waiting for ${JSON.stringify(selector)}`;
    const timeout = this.#visit.plan.auto ? this.#timeoutMs * QUIET_SHARE : 0;
    try {
      await this.#page.locator(selector).first().waitFor({ state: 'attached', timeout });
    } catch (error) {
      if (toError(error).name !== 'TimeoutError') throw error;
    }
  }

  /** The button is pressed by script, as a banner may cover it. */
  async #press(selector: string): Promise<void> {
    const buttons = this.#page.locator(selector).filter({ visible: true });
    await buttons.evaluateAll((found: { click(): void }[]) => found.at(-1)?.click());
  }

  /** Scrolls to where the page now ends. What a screen asks for is awaited, as it may be dropped once out of view. */
  async #scroll(): Promise<void> {
    const slow = new Set<string>();
    await this.#page.evaluate(BEGIN_SCROLL);
    while (Date.now() < this.#lastRoundAt && (await this.#page.evaluate(SCROLL_ON))) {
      // A request that outlasts the wait once is not awaited again.
      const isWaiting = (): boolean => this.#quiet.pending.some((url) => !slow.has(url));
      for (const until = Math.min(this.#lastRoundAt, Date.now() + STEP_WAIT_MS); isWaiting() && Date.now() < until;)
        await sleep(50);
      for (const url of this.#quiet.pending) slow.add(url);
    }
  }

  async #extend(): Promise<void> {
    const { plan, context, request } = this.#visit;
    const { scroll, loadMore, maxRounds = DEFAULT_ROUNDS } = plan;
    this.doing = 'loading more';
    this.#traffic.isDriven = true;
    if (scroll) await this.#page.evaluate(BEGIN_SCROLL);
    let extent = await this.#page.evaluate(EXTENT);
    for (let round = 0, emptyRounds = 0; emptyRounds < EMPTY_ROUNDS; round++) {
      if (round - emptyRounds === maxRounds || Date.now() >= this.#lastRoundAt) {
        const limit = round - emptyRounds === maxRounds ? `maxRounds (${maxRounds})` : 'RENDER_TIMEOUT';
        context.stats.inc('render/cut_short');
        return context.log.warning(`${request.url} may have more to load, but has reached ${limit}.`);
      }
      if (scroll) await this.#scroll();
      if (loadMore !== undefined) await this.#press(loadMore);
      await this.#settle();
      const before = extent;
      extent = await this.#page.evaluate(EXTENT);
      emptyRounds = extent === before ? emptyRounds + 1 : 0;
    }
  }
}
