import { Cache } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { Selection } from '../../content/select/selection.ts';
import { throughPort } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import { routeOf } from '../../model/web/rendered.ts';
import type { Key } from '../../ports/ledger.ts';
import { readEntry, updateEntry } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { type Look, lookAt } from '../../content/shell.ts';

/** For each sign of a shell and each kind of URL, the renders that it led to in vain, or true once one was worth it. */
type Lessons = Readonly<Record<string, Readonly<Record<string, number | true>>>>;

/** Why a page is to be rendered. Call `end` afterwards, with its DOM if it has one. */
export interface Choice {
  readonly why: 'shell' | 'missing selector' | 'route' | 'learnt' | 'trial';
  end?(html?: string): Promise<void>;
}

/** Renders in vain after which a sign is passed over: for one kind of URL, and for all of a host's. */
const TRIALS = { kind: 2, host: 4 };
/** One in this many pages that would be passed over is rendered all the same, in case later pages differ. */
const SAMPLE = 50;
/** They keep a host's lessons within one small ledger entry. */
const MAX_SIGNS = 100;
const MAX_KINDS = 10;
const FRESH_MS = 10_000;
const CACHED = 1000;
/** After this many shells in a row, a kind's pages go straight to the render stage, but for each tenth. */
const STREAK = { least: 3, recheck: 10 };

/** `/books/12/reviews` and `/books/7/cover` are of one kind: a first folder, and a depth. */
function kindOf(url: URL): string {
  const [first = '', ...rest] = url.pathname.split('/').filter(Boolean);
  return `${rest.length === 0 || /\d/.test(first) ? '*' : first.slice(0, 40)}/${first ? rest.length + 1 : 0}`;
}

function has(html: string, selector: string): boolean {
  try {
    return Selection.parse(html, 'html').css(selector).length > 0;
  } catch {
    // It may be one of Playwright's own, which only the browser can judge.
    return false;
  }
}

function verdictOn(lessons: Lessons, sign: string, kind: string): 'matters' | 'idle' | 'unknown' {
  const own = lessons[sign]?.[kind] ?? 0;
  if (own === true) return 'matters';
  const all = Object.values(lessons[sign] ?? {});
  const inVain = all.reduce<number>((sum, count) => (count === true ? -Infinity : sum + count), 0);
  return own >= TRIALS.kind || inVain >= TRIALS.host ? 'idle' : 'unknown';
}

/** For each sign, whether the render bore it out. A hole that was filled explains any growth, so the doubts get no credit. */
function findings(before: Look, after: Look): [sign: string, matters: boolean][] {
  const holes = before.holes.map((hole): [string, boolean] => [hole, !after.holes.includes(hole)]);
  if (holes.some(([, isFilled]) => isFilled)) return holes;
  const hasGrown =
    after.textLength > before.textLength * 1.1 || after.links > before.links * 1.1 || after.title !== before.title;
  return [...holes, ...before.doubts.map((doubt): [string, boolean] => [doubt, hasGrown])];
}

/** Undefined if the findings add nothing. What finds no room stays unknown, so its pages are rendered. */
function withFindings(lessons: Lessons, kind: string, found: [string, boolean][]): Lessons | undefined {
  let result = lessons;
  for (const [sign, matters] of found) {
    const kinds = lessons[sign] ?? {};
    const known = kinds[kind];
    if (known === true || (!matters && verdictOn(lessons, sign, kind) === 'idle')) continue;
    const isFull = Object.keys(kinds).length >= MAX_KINDS || Object.keys(result).length >= MAX_SIGNS;
    if (isFull && known === undefined) continue;
    result = { ...result, [sign]: { ...kinds, [kind]: matters || (known ?? 0) + 1 } };
  }
  return result === lessons ? undefined : result;
}

/**
 * Decides which of a crawl's pages need a browser. A blank page always does. One that only may be a shell is rendered
 * on trial, and what that shows is kept in the ledger by host, callback and kind of URL, for all workers to go by.
 */
export class AutoRender {
  readonly #ctx: CrawlContext;
  readonly #lessons = new Cache<{ until: number; lessons: Promise<Lessons> }>(CACHED);
  readonly #streaks = new Cache<number>(CACHED);
  /** By kind, the end of the trial that is under way. */
  readonly #trials = new Map<string, Promise<void>>();

  constructor(ctx: CrawlContext) {
    this.#ctx = ctx;
  }

  #placeOf({ url, callback = '' }: Request): { key: Key; kind: string; name: string } {
    const parsed = new URL(url);
    const [sort, kind] = [sha1(parsed.host, callback), kindOf(parsed)];
    return { key: { partition: crawlPartition(this.#ctx.context.crawlId, 'shells'), sort }, kind, name: sort + kind };
  }

  #keep(key: Key, reading: Promise<Lessons | undefined>): Promise<Lessons> {
    const lessons = throughPort(reading).then((found) => found ?? {});
    const kept = { until: this.#ctx.ports.clock.now() + FRESH_MS, lessons };
    lessons.catch(() => (kept.until = 0));
    this.#lessons.set(key.sort, kept);
    return lessons;
  }

  #read(key: Key): Promise<Lessons> {
    const { ledger, clock } = this.#ctx.ports;
    const kept = this.#lessons.get(key.sort);
    if (kept && kept.until > clock.now()) return kept.lessons;
    return this.#keep(
      key,
      readEntry<Lessons>(ledger, key).then((entry) => entry?.value),
    );
  }

  /** Whether the page is so likely to need a browser that a worker with none should not download it to see. */
  expectsShell(request: Request): boolean {
    const { name } = this.#placeOf(request);
    const streak = this.#streaks.get(name) ?? 0;
    const isExpected = streak >= STREAK.least && streak % STREAK.recheck !== 0;
    if (isExpected) this.#streaks.set(name, streak + 1);
    return isExpected;
  }

  /** Why this page is to be rendered, if it is. `html` is undefined for what is no page. */
  async choose(request: Request, html: string | undefined, waitFor: string | undefined): Promise<Choice | undefined> {
    const choice = html === undefined ? undefined : await this.#judge(request, html, waitFor);
    const { name } = this.#placeOf(request);
    this.#streaks.set(name, choice && choice.why !== 'trial' ? (this.#streaks.get(name) ?? 0) + 1 : 0);
    return choice;
  }

  async #judge(request: Request, html: string, waitFor: string | undefined): Promise<Choice | undefined> {
    if (!/<script|onload/i.test(html)) return undefined;
    const look = lookAt(html);
    if (!look.hasScripts) return undefined;
    if (look.isBlank) return { why: 'shell' };
    if (routeOf(request.url)) return { why: 'route' };
    if (waitFor !== undefined) return has(html, waitFor) ? undefined : { why: 'missing selector' };
    return look.holes.length + look.doubts.length > 0 ? this.#weigh(request, look) : undefined;
  }

  async #weigh(request: Request, look: Look): Promise<Choice | undefined> {
    const { key, kind, name } = this.#placeOf(request);
    const lessons = await this.#read(key);
    const verdicts = [...look.holes, ...look.doubts].map((sign) => verdictOn(lessons, sign, kind));
    if (verdicts.includes('matters')) return { why: 'learnt' };
    const isSampled = parseInt(sha1(request.url).slice(0, 8), 16) % SAMPLE === 0;
    if (!verdicts.includes('unknown') && !isSampled) return undefined;
    // One trial at a time, as its lesson may spare the pages that wait for it.
    const running = this.#trials.get(name);
    if (running) return running.then(() => this.#weigh(request, look));
    let release!: () => void;
    this.#trials.set(name, new Promise((resolve) => (release = resolve)));
    const end = async (html?: string): Promise<void> => {
      try {
        if (html === undefined) return;
        const found = findings(look, lookAt(html));
        await this.#keep(
          key,
          updateEntry<Lessons>(this.#ctx.ports, key, (stored = {}) => withFindings(stored, kind, found)),
        );
      } finally {
        this.#trials.delete(name);
        release();
      }
    };
    return { why: 'trial', end };
  }
}
