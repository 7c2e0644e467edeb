import { setTimeout as sleep } from 'node:timers/promises';
import type { Page, Request, Response } from 'playwright-core';

/** How long a page's requests and DOM must rest for it to count as done. */
const QUIET_MS = 500;
const POLL_MS = 50;
/** A request that is made this often is polling, and is no longer waited for. */
const POLLS = 3;
/** How long a request is waited for while we are not downloading it. Of some, such as a shared worker's script, no end is told. */
const UNSEEN_MS = 2000;
const UNAWAITED_TYPES = ['eventsource', 'websocket', 'media', 'ping'];

const CHANGED_AT = `window[Symbol.for('dragline.changedAt')]`;

/** Runs in each frame before its own scripts. Attributes are left out, as animations change them without end. */
export const WATCH_DOM = `{
  const note = () => void (${CHANGED_AT} = performance.now());
  note();
  new MutationObserver(note).observe(document, { childList: true, characterData: true, subtree: true });
}`;

/** How long the DOM has rested, and whether it shows anything. The timer lets the page's waiting work go first. */
const DOM_STATE = `new Promise((resolve) => setTimeout(resolve)).then(() => [
  document.readyState === 'loading' ? 0 : performance.now() - ${CHANGED_AT},
  !document.scripts.length || !/^\\W*(loading.{0,20})?$/is.test(document.body?.innerText ?? ''),
])`;

/** Tells when a page has stopped loading and changing. */
export class Quiet {
  readonly #page: Page;
  readonly #signal: AbortSignal;
  readonly #isLoading: (url: string) => boolean;
  /** The requests that are under way, each with the time at which that was last certain. */
  readonly #pending = new Map<Request, number>();
  #activeAt = 0;

  constructor(page: Page, signal: AbortSignal, isLoading: (url: string) => boolean) {
    this.#isLoading = isLoading;
    this.#page = page;
    this.#signal = signal;
    const counts = new Map<string, number>();
    const began = (request: Request): void => {
      // A long number in a URL is a time, put there to get past caches.
      const name = `${request.url().replace(/\d{10,}/g, '')} ${request.postData()}`;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      if (counts.get(name)! <= POLLS && !UNAWAITED_TYPES.includes(request.resourceType()))
        this.#pending.set(request, Date.now());
    };
    const ended = (request: Request): void => {
      if (this.#pending.delete(request)) this.#activeAt = Date.now();
    };
    // Answers come whole, and one whose body the page never reads would never be said to have finished.
    const answered = (response: Response): void => ended(response.request());
    page.on('request', began).on('response', answered).on('requestfailed', ended);
    signal.addEventListener('abort', () =>
      page.off('request', began).off('response', answered).off('requestfailed', ended),
    );
  }

  /** The requests that are under way. */
  get pending(): string[] {
    return Array.from(this.#pending.keys(), (request) => request.url()).filter(this.#isLoading);
  }

  #forgetUnseen(): void {
    for (const [request, seenAt] of this.#pending) {
      if (this.#isLoading(request.url())) this.#pending.set(request, Date.now());
      else if (Date.now() - seenAt > UNSEEN_MS) this.#pending.delete(request);
    }
  }

  /** It fails while one document gives way to the next. */
  #domState(): Promise<readonly [restMs: number, isShown: boolean]> {
    return this.#page.evaluate<[number, boolean]>(DOM_STATE).catch(() => [0, false] as const);
  }

  /**
   * Waits for the page to be quiet, but for at most `capMs`. While it shows nothing, it has until `blank.capMs`, and
   * must be quiet for `blank.quietMs`.
   */
  async wait(capMs: number, blank = { capMs, quietMs: QUIET_MS }): Promise<void> {
    const startedAt = Date.now();
    const networkRestMs = (): number => (this.#pending.size > 0 ? 0 : Date.now() - Math.max(this.#activeAt, startedAt));
    for (let [pauseMs, restingLooks] = [POLL_MS, 0]; Date.now() - startedAt < blank.capMs;) {
      await sleep(Math.max(pauseMs, POLL_MS), undefined, { signal: this.#signal });
      this.#forgetUnseen();
      const isLate = Date.now() - startedAt >= capMs;
      pauseMs = this.#pending.size > 0 ? 0 : QUIET_MS - networkRestMs();
      if (networkRestMs() < QUIET_MS && !isLate) {
        restingLooks = 0;
        continue;
      }
      const [domRestMs, isShown] = await this.#domState();
      const leftMs = QUIET_MS - Math.min(domRestMs, networkRestMs());
      // Looks are counted, and not time, as time also passes while a busy machine does not run the page.
      restingLooks = leftMs > 0 ? 0 : restingLooks + 1;
      if (isShown ? isLate || restingLooks > 0 : restingLooks * QUIET_MS >= blank.quietMs) return;
      pauseMs = leftMs > 0 ? leftMs : QUIET_MS;
    }
  }
}
