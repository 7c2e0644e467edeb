import { deflateSync, inflateSync } from 'node:zlib';
import { IgnoreRequest, RequestError, throughPort } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { resolveUrl, urlProblem } from '../../model/web/url.ts';
import { sleep, uniqueToken } from '../../ports/clock.ts';
import type { Key } from '../../ports/ledger.ts';
import { Response } from '../../spider/response/response.ts';
import { updateEntry } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { PATIENCE_MS, recheckAt, Wait } from '../../worker/frontier.ts';
import { robotsText } from './robots-rules.ts';

/** The file as all workers share it, or the claim of the one that is downloading it. */
interface Shared {
  readonly deflated?: string;
  readonly claim?: string;
  readonly claimedAt?: number;
  readonly until: number;
}

/** How far one crawl has come with a file that it could not get at once. */
interface Progress {
  /** Where redirects have led, so that a wait between two of them does not undo the first. */
  readonly url: string;
  readonly redirects: number;
  readonly failures: number;
  readonly refusals: number;
  /** Nothing is tried before this. */
  readonly until: number;
  /** Set once it is given up. */
  readonly failure?: { readonly reason: string; readonly message: string };
}

/** What holds of an origin's robots.txt until a time. */
export type Finding = { readonly until: number } & (
  | { readonly text: string }
  | { readonly failure: NonNullable<Progress['failure']> }
);

type Next = (url: string) => Promise<Response | Request>;

/** RFC 9309: no longer than a day, and at least five redirects. */
const FRESH_MS = 86_400_000;
const MAX_REDIRECTS = 10;
/** A host whose file was given up is asked again after this. */
const FAILED_MS = 60_000;
const FIRST_RETRY_MS = 500;
const POLL_MS = 250;
/** Far more than any real file deflates to. A larger one is kept by each worker for itself. */
const MAX_SHARED_LENGTH = 300_000;

const inflated = (text: string): string => inflateSync(Buffer.from(text, 'base64')).toString();

function unreachable(status: number): RequestError {
  return new RequestError(`robots.txt http ${status}`, `It answered ${status}.`, { retryable: true });
}

/** Gets one origin's robots.txt: from the ledger, or else by being the one worker that downloads it. */
export class RobotsFile {
  readonly #ctx: CrawlContext;
  readonly #origin: string;
  readonly #host: string;
  readonly #sharedKey: Key;
  readonly #progressKey: Key;

  constructor(ctx: CrawlContext, url: URL, isShared: boolean) {
    const partition = crawlPartition(ctx.context.crawlId, 'robots');
    this.#ctx = ctx;
    this.#origin = url.origin;
    this.#host = hostOf(url);
    this.#sharedKey = { partition: isShared ? `#robots ${url.origin}` : partition, sort: url.origin };
    this.#progressKey = { partition, sort: `${url.origin} progress` };
  }

  /** The text that has been downloaded, if any. */
  async known(): Promise<string | undefined> {
    const [shared] = await this.#ctx.ports.ledger.get<Shared>([this.#sharedKey], { consistent: true });
    return shared?.value.deflated === undefined ? undefined : inflated(shared.value.deflated);
  }

  /** Throws `Wait` while the answer is not known. */
  async find(next: Next): Promise<Finding> {
    const { ports, worker, settings } = this.#ctx;
    const { ledger, clock } = ports;
    const startedAt = clock.now();
    const claim = uniqueToken(clock);
    for (;;) {
      const [shared, stored] = await throughPort(
        ledger.get<Shared & Progress>([this.#sharedKey, this.#progressKey], { consistent: true }),
      );
      const now = clock.now();
      const { deflated, claimedAt = startedAt, until = 0 } = shared?.value ?? {};
      if (deflated !== undefined && until > now) return { text: inflated(deflated), until };
      const earlier: Progress | undefined = stored?.value;
      if (earlier && earlier.until > now) {
        if (earlier.failure) return { failure: earlier.failure, until: earlier.until };
        throw new Wait(this.#host, earlier.until);
      }
      const progress = earlier && !earlier.failure ? earlier : this.#start();
      if (!worker.frontier.sharesRobots) return this.#download(next, progress);
      if (until <= now) {
        const value = {
          claim,
          claimedAt: now,
          until: now + Math.min(ports.remainingMs(), settings.downloadTimeout * 1000 + PATIENCE_MS),
        };
        const write = { ...this.#sharedKey, tag: claim, value, if: shared ? [shared.tag] : ('absent' as const) };
        const [result] = await throughPort(ledger.put([{ ...write, expiresAt: value.until }]));
        if (result!.written || result!.current?.tag === claim) {
          return this.#download(next, progress).finally(() => this.#release(claim));
        }
      }
      // Counted from the claim, or a host that never answers would keep every batch that came to it waiting.
      const since = until > now ? Math.min(claimedAt, startedAt) : startedAt;
      if (now >= since + PATIENCE_MS) throw new Wait(this.#host, recheckAt(since, now));
      await sleep(clock, POLL_MS);
    }
  }

  /** Does nothing if the file has taken the claim's place. */
  async #release(claim: string): Promise<void> {
    const lapse = (shared?: Shared): Shared | undefined => (shared?.claim === claim ? { until: 0 } : undefined);
    await throughPort(updateEntry(this.#ctx.ports, this.#sharedKey, lapse, this.#ctx.ports.clock.now()));
  }

  #start(): Progress {
    return { url: `${this.#origin}/robots.txt`, redirects: 0, failures: 0, refusals: 0, until: 0 };
  }

  async #download(next: Next, progress: Progress): Promise<Finding> {
    const { ports } = this.#ctx;
    for (let current = progress; ;) {
      let step: string | Progress;
      try {
        step = this.#read(await next(current.url), current);
      } catch (error) {
        if (error instanceof Wait && !error.refusal) {
          if (current !== progress) await this.#save(current);
          const isElsewhere = error.host !== this.#host;
          const notBefore = Math.max(error.notBefore, isElsewhere ? ports.clock.now() + PATIENCE_MS : 0);
          throw new Wait(this.#host, notBefore, { isSlow: error.isSlow });
        }
        // As when it is not in a cache that may not go to the network.
        if (error instanceof IgnoreRequest) return { text: '', until: ports.clock.now() + FAILED_MS };
        return this.#fail(error, current);
      }
      if (typeof step === 'string') return this.#share(step, progress);
      current = step;
    }
  }

  /** The file's text, or the next hop. One that is missing or redirects nowhere forbids nothing (RFC 9309, 2.3.1). */
  #read(answer: Response | Request, progress: Progress): string | Progress {
    const status = answer instanceof Response ? answer.status : 302;
    if (status >= 500 || status === 429) throw unreachable(status);
    if (status >= 400) return '';
    if (answer instanceof Response && status < 300) return robotsText(answer.body);
    const location = answer instanceof Response ? answer.headers.location : answer.url;
    const url = location === undefined ? undefined : resolveUrl(location, progress.url)?.href;
    if (url === undefined || urlProblem(url) || progress.redirects >= MAX_REDIRECTS) return '';
    return { ...progress, url, redirects: progress.redirects + 1 };
  }

  async #save(value: Progress): Promise<void> {
    await throughPort(this.#ctx.ports.ledger.put([{ ...this.#progressKey, tag: 'progress', value }]));
  }

  async #share(text: string, progress: Progress): Promise<Finding> {
    const { ledger, clock } = this.#ctx.ports;
    const value = { deflated: deflateSync(text).toString('base64'), until: clock.now() + FRESH_MS };
    if (value.deflated.length <= MAX_SHARED_LENGTH) {
      await throughPort(ledger.put([{ ...this.#sharedKey, tag: uniqueToken(clock), value, expiresAt: value.until }]));
    }
    if (progress.redirects + progress.failures + progress.refusals > 0)
      await throughPort(ledger.delete([this.#progressKey]));
    return { text, until: value.until };
  }

  /** The file has retries of its own, so the requests that wait for it use up none of theirs. */
  async #fail(error: unknown, progress: Progress): Promise<Finding> {
    const { ports, settings } = this.#ctx;
    const now = ports.clock.now();
    if (error instanceof Wait && progress.refusals < error.refusal!.free) {
      await this.#save({ ...progress, refusals: progress.refusals + 1 });
      throw new Wait(this.#host, error.notBefore);
    }
    const cause = error instanceof Wait ? unreachable(error.refusal!.status) : error;
    if (!(cause instanceof RequestError)) throw cause;
    if (cause.retryable && settings.retryEnabled && progress.failures < settings.retryTimes) {
      const until = now + FIRST_RETRY_MS * 2 ** progress.failures;
      await this.#save({ ...progress, failures: progress.failures + 1, until });
      throw new Wait(this.#host, until);
    }
    const message = `Nothing is fetched from ${this.#origin} while its robots.txt cannot be read. ${cause.message}`;
    const finding = { failure: { reason: cause.reason, message }, until: now + FAILED_MS };
    await this.#save({ ...progress, ...finding });
    return finding;
  }
}
