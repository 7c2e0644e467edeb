import { hostLimits } from '../../frontier/limits.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { sleep } from '../../ports/clock.ts';
import type { Response } from '../../spider/response/response.ts';
import { checkUrl } from '../input/target.ts';
import { Failed } from '../output/explain.ts';
import { note } from '../output/terminal.ts';
import type { Visit } from './visit.ts';

/** Downloads pages one at a time, with the delay that the settings and robots.txt ask for. */
export interface PoliteVisit {
  /** Throws if the page cannot be had. */
  get(url: string): Promise<Response>;
  /** The first `count` that can be had. It names the others. */
  some(urls: readonly string[], count: number): Promise<Map<string, Response>>;
}

export function politely({ ctx, download }: Visit): PoliteVisit {
  const { clock } = ctx.ports;
  let last = -Infinity;
  async function get(url: string): Promise<Response> {
    const wait = last + ctx.once(hostLimits)(hostOf(new URL(checkUrl(url)))).delayMs - clock.now();
    if (wait > 0) await sleep(clock, wait);
    const response = await download({ url }).finally(() => (last = clock.now()));
    if (response.status >= 300) throw new Failed(`${response.url} answered with status ${response.status}.`);
    return response.replace({ parser: ctx.spider.parser });
  }
  return {
    get,
    async some(urls, count) {
      const pages = new Map<string, Response>();
      for (const url of urls.slice(0, 2 * count)) {
        if (pages.size === count) break;
        try {
          pages.set(url, await get(url));
        } catch (error) {
          if (!(error instanceof Failed)) throw error;
          note(error.message, 'yellow');
        }
      }
      return pages;
    },
  };
}
