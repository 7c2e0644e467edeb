import { setTimeout as sleep } from 'node:timers/promises';
import type { BrowserContext, CDPSession, Page } from 'playwright-core';
import { RequestError } from '../../../model/request/errors.ts';
import type { Traffic } from './traffic.ts';

/** How long a page has to give way to a blank one. */
const LEAVE_MS = 3000;

/**
 * A page of Playwright's, which shows one document after another. A new one costs a window and a process, which is
 * several times what a light page does.
 */
export class Window {
  /** Set if it has crashed or closed, as it may between two pages. */
  isBroken = false;
  readonly page: Page;
  readonly #session: CDPSession;
  #user: { readonly traffic: Traffic; readonly end: AbortController };

  private constructor(page: Page, session: CDPSession, traffic: Traffic, end: AbortController) {
    this.page = page;
    this.#session = session;
    this.#user = { traffic, end };
    const crashed = (): void => {
      this.isBroken = true;
      this.#user.end.abort(new RequestError('page crashed', 'The page crashed its tab.', { retryable: true }));
    };
    page.on('crash', crashed).on('close', crashed);
    page.on('popup', (popup) => void (this.#user.traffic.isDriven || popup.close().catch(() => {})));
    session.on('Fetch.requestPaused', (paused) => void this.#user.traffic.handle(session, paused));
  }

  static async open(context: BrowserContext, traffic: Traffic, end: AbortController): Promise<Window> {
    const page = await context.newPage();
    const session = await context.newCDPSession(page);
    const window = new Window(page, session, traffic, end);
    await session.send('Fetch.enable');
    return window;
  }

  /** Hands it to the next page, and clears what these origins have stored. */
  async begin(traffic: Traffic, end: AbortController, origins: Iterable<string>): Promise<void> {
    this.#user = { traffic, end };
    for (const origin of origins)
      await this.#session.send('Storage.clearDataForOrigin', { origin, storageTypes: 'all' });
  }

  /** Ends the document, and says whether the window is as good as new. */
  leave(): Promise<boolean> {
    const { page } = this;
    const clear = async (): Promise<boolean> => {
      // A blank page that the document asks for has its origin, and so can clear what it stored even as it left.
      await Promise.all([
        page.waitForEvent('framenavigated', (frame) => frame === page.mainFrame() && frame.url() === 'about:blank'),
        page.evaluate(`location.replace('about:blank')`),
      ]);
      await page.evaluate(`sessionStorage.clear(), name = ''`);
      await this.#session.send('Page.resetNavigationHistory');
      return true;
    };
    return Promise.race([clear().catch(() => false), sleep(LEAVE_MS, false, { ref: false })]);
  }
}
