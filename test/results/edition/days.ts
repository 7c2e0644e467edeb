import assert from 'node:assert/strict';
import { UsageError } from '../../../lib/base/errors.ts';
import type { Crawl } from '../../../lib/model/crawl.ts';
import type { Ports } from '../../../lib/ports/ports.ts';
import { acceptCrawl } from '../../../lib/results/edition/accept.ts';
import type { Spider } from '../../../lib/spider/spider.ts';
import type { SeedBody } from '../../../lib/stages/seed/seed-body.ts';
import { readCrawl } from '../../../lib/state/crawls.ts';
import { seededRandom } from '../../simulation/clock.ts';
import { changeRows, currentRows, visibleRows } from '../../support/stored.ts';
import { isTroubled, Model, type Rows, type Run, truthOf, type Visit } from './model.ts';
import {
  type Breakage,
  BREAKAGES,
  type Features,
  FULL_STOCK,
  ORIGIN,
  type Row,
  Shop,
  spiderOf,
  TABLES,
} from './shop.ts';

/** Where the crawls run: a stack in virtual time, or the local runner. */
export interface Runtime {
  readonly ports: Ports;
  start(seed: SeedBody): void;
  /** Lets the crawls run until this holds. */
  until(holds: () => boolean): Promise<void>;
  /** Lets the crawls run until this one has been announced, for the first time or since it was accepted. */
  finish(crawl: string): Promise<void>;
  /** For the server. */
  wait(ms: number): Promise<void>;
  night(): Promise<unknown>;
  /** The kinds of day that cannot be played here. */
  readonly without?: readonly string[];
}

export const inOrder = (rows: readonly { sku: string; price: unknown }[]) =>
  rows.map(({ sku, price }) => `${sku} ${JSON.stringify(price ?? null)}`).sort();

/** The rows that these lines of `_changes` lead to, crawl by crawl. */
export function applied(changes: readonly any[], crawls: readonly string[]): string[] {
  const rows: string[] = [];
  const of = (crawl: string, kind: string) =>
    inOrder(changes.filter(({ crawl_id, row_change }) => crawl_id === crawl && row_change === kind));
  for (const crawl of crawls) {
    for (const row of of(crawl, 'removed')) {
      assert(rows.includes(row), `Only a current row is removed, and ${row} was not one.`);
      rows.splice(rows.indexOf(row), 1);
    }
    rows.push(...of(crawl, 'added'));
  }
  assert(
    changes.every(({ crawl_id }) => crawls.includes(crawl_id)),
    'Only a published crawl has changes.',
  );
  return rows.sort();
}

function countsOf(before: readonly Row[], after: readonly Row[]) {
  const prices = new Map(before.map(({ sku, price }) => [sku, price]));
  const stayed = after.filter(({ sku }) => prices.has(sku));
  const changed = stayed.filter(({ sku, price }) => prices.get(sku) !== price).length;
  return { added: after.length - stayed.length, changed, removed: before.length - stayed.length };
}

function drawFeatures(random: () => number): Features {
  const pick = <const T>(...choices: T[]) => choices[Math.floor(random() * choices.length)]!;
  const oneIn = (count: number) => random() * count < 1;
  return {
    keys: !oneIn(3),
    remember: pick(false, 'revalidate', 'skip'),
    twins: pick('none', 'kept', 'dropped', 'dropped'),
    state: oneIn(3),
    depth: oneIn(6),
    genres: oneIn(4),
    dated: oneIn(6),
    sitemap: oneIn(5),
    rotten: oneIn(6),
    detailed: oneIn(6),
  };
}

/** Ten days of the shop that a seed stands for. A breach is thrown, with the story so far. */
export class Days {
  readonly spider: Spider;
  readonly model: Model;
  /** The crawls that were published, in order. */
  readonly published: string[] = [];
  /** The kind of each day. */
  readonly story: string[] = [];
  readonly features: Features;
  readonly #random: () => number;
  readonly #shop: Shop;
  readonly #answers = new Map<string, Map<string, Visit>>();
  #runtime!: Runtime;
  #tick = 0;
  #day = 0;
  #bodies: string[] = [];
  /** The server keeps this crawl waiting for this page. */
  #gate?: { crawl: string; path: string; isReached?: boolean };
  #slowPath = '/long';
  /** The latest crawl that was held, by genre, until a later one is published. */
  readonly #held = new Map<string, string>();

  constructor(seed: number) {
    this.#random = seededRandom(-seed);
    this.features = drawFeatures(this.#random);
    this.#shop = new Shop(this.features, this.#random);
    this.model = new Model(this.features);
    this.spider = spiderOf(
      this.#shop,
      (crawl, path) => this.#serve(crawl, path),
      (path) => this.#bodies.push(path),
    );
  }

  #pick<const T>(choices: readonly T[]): T {
    return choices[Math.floor(this.#random() * choices.length)]!;
  }

  async #serve(crawl: string, path: string) {
    if (path === this.#slowPath) await this.#runtime.wait(2000);
    while (this.#gate?.crawl === crawl && this.#gate.path === path) {
      this.#gate.isReached = true;
      await this.#runtime.wait(500);
    }
    const answer = this.#shop.answer(path);
    this.#answers.get(crawl)!.set(path, { ...answer, at: ++this.#tick });
    return answer;
  }

  #start(genre: string, seed: SeedBody = {}) {
    const id = `day${this.#day}-${this.#answers.size}`;
    const date = this.features.dated ? { date: `2030-01-${10 + this.#day}` } : undefined;
    this.#answers.set(id, new Map());
    this.#runtime.start({ spider: 'days', crawl: id, ...(!seed.retry && { args: { genre, ...date } }), ...seed });
    return { id, genre, startedAt: ++this.#tick };
  }

  /** What the server told a crawl. Only its rows can say which pages it skipped, and which of two twins came first. */
  async #visitsOf({ id, startedAt }: { id: string; startedAt: number }, earlier: Run['visits'] = new Map()) {
    const { store } = this.#runtime.ports;
    const visits = this.#answers.get(id)!;
    const rowsOf = async (table: string) => (await visibleRows(store, table)).filter(({ crawl_id }) => crawl_id === id);
    const requests = await rowsOf('requests');
    const pathOf = (row: { url: string }) => row.url.slice(ORIGIN.length);
    for (const path of requests.filter(({ reason }) => reason === 'remembered').map(pathOf)) {
      const content = this.model.pages.get(path)?.content;
      assert(content, `Only a page that a published crawl saw is skipped, and ${path} is not one.`);
      // A skip sees nothing, so it is older than any download by a crawl that runs beside it.
      if (!visits.has(path)) visits.set(path, { status: 200, content, at: startedAt });
    }
    // A limit may keep a page that answered 304 from being downloaded after all.
    for (const row of requests) if (row.reason === 'closespider_pagecount') visits.delete(pathOf(row));
    if (this.features.twins !== 'dropped') return new Map([...earlier, ...visits]);
    const stored = new Set((await rowsOf('goods')).map(({ request_id }) => request_id));
    const hasWon = (row: any) => stored.has(row.request_id) || (row.reason === 'unchanged' && row.dragline_stored > 0);
    const winners = requests.filter(hasWon).map(pathOf);
    const all = new Map([...earlier, ...visits]);
    const confirmedAt = (path: string) => this.model.pages.get(path)?.rows[0]?.at ?? 0;
    for (const twin of [...all.keys()].filter((path) => path.endsWith('/twin'))) {
      const pair = [twin, twin.replace('/twin', '')];
      if (!pair.every((path) => all.get(path)?.content) || !pair.some((path) => visits.has(path))) continue;
      const rank = (path: string) =>
        visits.has(path) ? (winners.includes(path) ? Infinity : confirmedAt(path)) : Number.MAX_VALUE;
      const loser = rank(pair[0]!) > rank(pair[1]!) ? pair[1]! : pair[0]!;
      all.set(loser, { ...all.get(loser)!, isDuplicate: true });
    }
    return all;
  }

  async #end(started: { id: string; genre: string; startedAt: number }, earlier?: Run) {
    await this.#runtime.finish(started.id);
    const crawl = (await readCrawl(this.#runtime.ports.ledger, started.id))!;
    const visits = await this.#visitsOf(started, earlier?.visits);
    const run: Run = { ...started, ...earlier, visits, isCut: crawl.finish!.reason !== 'finished' };
    return { crawl, run };
  }

  async #expectRows(rows: Rows) {
    const { store } = this.#runtime.ports;
    for (const table of TABLES) {
      assert.deepEqual(
        inOrder(await currentRows(store, table)),
        inOrder(rows[table]),
        `${table}_current is the model's.`,
      );
      const changes = await changeRows(store, table);
      assert.deepEqual(
        applied(changes, this.published),
        inOrder(rows[table]),
        `The changes add up to ${table}_current.`,
      );
    }
  }

  /** With `isAlone` false, another crawl may have been published meanwhile, which the model has yet to hear of. */
  async #expectPublished({ crawl, run }: { crawl: Crawl; run: Run }, isAlone = true) {
    assert.deepEqual(crawl.finish!.problems, [], 'No ordinary day is held.');
    const before = this.model.rows();
    this.model.publish(run);
    this.published.push(crawl.id);
    if (!isAlone) return;
    const after = this.model.rows();
    await this.#expectRows(after);
    for (const table of this.features.keys ? TABLES : [])
      assert.deepEqual(crawl.changes!.tables[table], countsOf(before[table], after[table]), 'No change is made up.');

    const held = this.#held.get(run.genre);
    this.#held.delete(run.genre);
    if (held && !crawl.retryOf?.includes(held) && held !== crawl.id)
      await assert.rejects(acceptCrawl(this.#runtime.ports, held), UsageError, 'An outdated crawl is refused.');
  }

  async #expectHeld({ crawl, run }: { crawl: Crawl; run: Run }) {
    assert.notDeepEqual(crawl.finish!.problems, [], 'Every bad day is held.');
    await this.#expectRows(this.model.rows());
    this.#held.set(run.genre, crawl.id);
  }

  /** After a crawl that saw all of a genre, the model itself is held to the shop. */
  #expectTruth(run: Run) {
    if (run.isCut || isTroubled(run)) return;
    const [known, truth] = [this.model.rows(run.genre), truthOf(this.#shop, run.genre)];
    // `skip` never looks at a product's page again, and the leaf is out of reach on a day when the long path wins.
    for (const table of this.features.remember === 'skip' ? (['offers'] as const) : TABLES) {
      const of = (rows: Rows) => inOrder(rows[table].filter(({ sku }) => sku !== 'leaf' || run.visits.has('/leaf')));
      assert.deepEqual(of(known), of(truth), `${table}_current is what the shop has.`);
    }
  }

  async #ordinary(genre: string, seed?: SeedBody, earlier?: Run) {
    const ended = await this.#end(this.#start(genre, seed), earlier);
    await this.#expectPublished(ended);
    this.#mend();
    this.#expectTruth(ended.run);
    return ended;
  }

  #mend() {
    Object.assign(this.#shop, { breakage: undefined, invalid: undefined, down: new Set() });
  }

  async #perhapsRetry({ crawl, run }: { crawl: Crawl; run: Run }, isCounted: boolean) {
    if (this.#random() < 0.6) return;
    this.story.push('retry');
    this.#mend();
    await this.#ordinary(run.genre, { retry: crawl.id, settings: { closespiderPagecount: 0 } }, { ...run, isCounted });
  }

  /** Whether a breakage would show. A product's page that is skipped hides its own. */
  #shows(breakage: Breakage, genre: string) {
    const { keys, dated, detailed, remember, sitemap } = this.features;
    if (breakage === 'too few') return dated;
    if (breakage === 'key') return keys;
    if (breakage !== 'products down') return true;
    return detailed && remember !== 'skip' && !(remember && sitemap) && this.model.rows(genre).goods.length >= 10;
  }

  async #bad(genre: string, breakage: Breakage) {
    this.#shop.breakage = breakage;
    const ended = await this.#end(this.#start(genre));
    await this.#expectHeld(ended);
    if (breakage === 'errors' || breakage === 'too few') await this.#perhapsRetry(ended, false);
  }

  async #troubled(genre: string) {
    const shop = this.#shop;
    const stock = shop.stock.get(genre)!;
    const listings = this.features.dated ? [] : shop.listings(genre).slice(1);
    const pages = stock.slice(1).flatMap(({ paths }) => paths);
    const trouble = this.#pick(['listing', 'listing', 'product', 'invalid']);
    if (trouble === 'invalid') shop.invalid = this.#pick(stock.slice(1).filter(({ paths }) => paths.length < 2)).sku;
    else shop.down.add(this.#pick(trouble === 'listing' ? listings : pages));
    const ended = await this.#ordinary(genre);
    if (trouble !== 'invalid') await this.#perhapsRetry(ended, true);
  }

  /** One crawl waits for its last listing, while the shop changes and a second crawl runs from start to end. */
  async #overtaken(genre: string) {
    const first = this.#start(genre);
    const gate = (this.#gate = { crawl: first.id, path: this.#shop.listings(genre).at(-1)!, isReached: false });
    await this.#runtime.until(() => gate.isReached);
    for (let n = 0; n < 3; n++) this.#shop.reprice(genre);
    this.#shop.restock(genre, this.#shop.stock.get(genre)!.length + 1);
    const { run } = await this.#ordinary(genre);
    this.#gate = undefined;
    const overtaken = await this.#end(first);
    await this.#expectPublished({ ...overtaken, run: { ...overtaken.run, isCounted: true } });
    this.#expectTruth(run);
  }

  async #bothGenres() {
    const started = [this.#start('a'), this.#start('b')];
    const ended = [await this.#end(started[0]!), await this.#end(started[1]!)];
    for (const one of ended) await this.#expectPublished(one, false);
    // They race to be published, and the changes add up only in the order in which they were.
    await this.#expectRows(this.model.rows()).catch(() => {
      this.published.push(...this.published.splice(-2).reverse());
      return this.#expectRows(this.model.rows());
    });
    this.#held.clear();
  }

  async #shrunk(genre: string) {
    this.#shop.stock.get(genre)!.length = 3;
    const { crawl, run } = await this.#end(this.#start(genre));
    await this.#expectHeld({ crawl, run });
    await acceptCrawl(this.#runtime.ports, crawl.id);
    await this.#runtime.finish(crawl.id);
    await this.#expectPublished({ crawl: (await readCrawl(this.#runtime.ports.ledger, crawl.id))!, run });
    this.#expectTruth(run);
  }

  async #quiet(genre: string) {
    this.#bodies = [];
    await this.#ordinary(genre);
    const { remember, depth, dated, genres } = this.features;
    // A page is parsed again when its depth or the crawl's arguments differ.
    // A twin waits only seconds for the page that won its duplicate, and a crash holds that up for minutes.
    const isOvertaken = this.#runtime.hasFaults && this.features.twins === 'dropped';
    if (remember && !depth && !dated && !genres && !isOvertaken)
      assert.deepEqual(this.#bodies, [], 'An unchanged site costs no body.');
  }

  async #live(genre: string) {
    const [shop, { dated, genres }, { without = [] }] = [this.#shop, this.features, this.#runtime];
    const isSettled = ['plain', 'quiet'].includes(this.story.at(-1)!);
    const [known, stocked] = [this.model.rows(genre).offers, shop.stock.get(genre)!.length];
    if (stocked < FULL_STOCK && this.#random() < 0.5) shop.restock(genre);
    const isGuarded = this.model.offersOnShow(genre) >= FULL_STOCK && stocked >= FULL_STOCK;
    const kinds = [
      ...(['plain', 'troubled', 'troubled', 'overtaken'] as const),
      ...(dated ? [] : (['cut'] as const)),
      ...(genres ? (['both genres'] as const) : []),
      ...(isSettled ? (['quiet'] as const) : []),
      ...(isGuarded ? (['bad', 'bad', 'bad'] as const) : []),
      ...(isGuarded && !dated && this.#day > 2 ? (['shrunk'] as const) : []),
    ].filter((one) => !without.includes(one));
    const kind = known.length === 0 || stocked < FULL_STOCK || this.#day === 10 ? 'plain' : this.#pick(kinds);
    const breakage = this.#pick(BREAKAGES.filter((one) => this.#shows(one, genre)));
    this.story.push(kind === 'bad' ? breakage : kind);
    this.#slowPath = known.length === 0 ? '/long' : this.#pick(['/long', '/short']);
    for (let n = 0; kind !== 'quiet' && stocked >= FULL_STOCK && n < 3; n++) shop.change(genre);

    if (kind === 'plain') await this.#ordinary(genre);
    if (kind === 'quiet') await this.#quiet(genre);
    if (kind === 'troubled') await this.#troubled(genre);
    if (kind === 'overtaken') await this.#overtaken(genre);
    if (kind === 'both genres') await this.#bothGenres();
    if (kind === 'bad') await this.#bad(genre, breakage);
    if (kind === 'shrunk') await this.#shrunk(genre);
    if (kind !== 'cut') return;
    const settings = { closespiderPagecount: this.#pick([2, 3, 5]) };
    await this.#perhapsRetry(await this.#ordinary(genre, { settings }), true);
  }

  async play(runtime: Runtime, days = 10) {
    this.#runtime = runtime;
    try {
      while (++this.#day <= days) {
        await this.#live(this.#pick([...this.#shop.stock.keys()]));
        this.#mend();
        await runtime.night();
      }
    } catch (error) {
      const { actual, expected, message } = error as assert.AssertionError;
      const values = actual === undefined ? '' : `\n  got ${JSON.stringify(actual)}\n  not ${JSON.stringify(expected)}`;
      const story = `Day ${this.#day} of ${this.story.join(', ')}, with ${JSON.stringify(this.features)}`;
      throw new Error(`${message.split('\n')[0]} ${story}${values}`, { cause: error });
    }
  }
}
