import { defineItem, defineSpider, dropDuplicates, type Request, RequestError, Response, z } from 'dragline';
import type { randomClub } from './club.ts';
import type { Place } from './place.ts';
import { fileAnswer, filesFrom, isFile } from './keeping.ts';
import { type Answer, conditionally, virtualWeb } from './web.ts';

const ODD_KINDS = [
  'redirect',
  'missing',
  'flaky',
  'busy',
  'changing',
  'changing',
  'throws',
  'hangs',
  'kills-fetch',
  'kills-parse',
  'kills-pipeline',
] as const;

export interface Page {
  readonly kind: 'plain' | (typeof ODD_KINDS)[number];
  /** A redirect leads to the first. */
  readonly links: readonly string[];
  /** Followed twice, with `dontFilter`. */
  readonly twice?: string;
  readonly items: number;
  /** The key of an item that other pages also give, of which a pipeline keeps one. */
  readonly tag?: string;
}

/** Any other URL is a leaf. */
export type Site = ReadonlyMap<string, Page>;
export const LEAF: Page = { kind: 'plain', links: [], items: 1 };

/** From 3 to 10 pages on two hosts, with cycles, and now and then a page with more links than a chunk holds. */
export function randomSite(random: () => number, isSound = false): Site {
  const below = (limit: number) => Math.floor(random() * limit);
  const urls = Array.from({ length: 3 + below(8) }, (_, n) => `http://${n % 3 === 2 ? 'b' : 'a'}.test/${n}`);
  const isWide = !isSound && random() < 0.004;
  return new Map(
    urls.map((url, n): [string, Page] => {
      const kind = n > 0 && !isSound && random() < 0.35 ? ODD_KINDS[below(ODD_KINDS.length)]! : 'plain';
      const links = [urls[n + 1] ?? `${url}/end`, ...Array.from({ length: below(4) }, () => urls[below(urls.length)]!)];
      if (n === 0) links.push(urls.at(-1)!, ...Array.from({ length: isWide ? 501 : 0 }, (_, i) => `${url}/${i}`));
      const twice = random() < 0.1 ? `${url}/twice` : undefined;
      const tag = kind === 'plain' && random() < 0.3 ? `tag${below(2)}` : undefined;
      return [url, { kind, links, twice, tag, items: kind === 'plain' ? below(4) : 1 + below(3) }];
    }),
  );
}

/** A spider with a login follows a redirect at once, to see where it ends, so a deadly target kills that worker too. */
export function withRedirectsFollowed(site: Site): Site {
  const isDeadly = ({ kind, links }: Page): boolean =>
    kind === 'kills-fetch' || (kind === 'redirect' && isDeadly(site.get(links[0]!) ?? LEAF));
  return new Map([...site].map(([url, page]) => [url, isDeadly(page) ? { ...page, kind: 'kills-fetch' } : page]));
}

/** The link that only some versions of a changing page have. */
export const passingLink = (url: string, version: number) => `${url}/v${version % 3}`;

const Fact = defineItem('facts', { url: z.string(), version: z.int(), index: z.int() });
const Checksum = defineItem('checksums', { from: z.string(), path: z.string(), sha256: z.string() });
const Tag = defineItem('tags', { tag: z.string() });

const OUTAGE_KINDS = ['refused', 'hanging', 503, 429] as const;

/** Now and then a host goes down, for up to four minutes, once every crawl that asks it has had a page. */
export function randomOutage(random: () => number, place: () => Place) {
  if (random() < 0.6) return undefined;
  const kind = OUTAGE_KINDS[Math.floor(random() * OUTAGE_KINDS.length)]!;
  const lastsMs = random() * 240_000;
  let [spared, from] = [Math.floor(random() * 3), Infinity];
  return async (request: Request, crawl: string, onDown: () => void): Promise<Response | undefined> => {
    const { origin, pathname } = new URL(request.url);
    const now = place().clock.now();
    if (origin !== 'http://a.test' || pathname === '/robots.txt' || now >= from + lastsMs) return undefined;
    const key = { partition: `${crawl}#answered`, sort: origin };
    const [answered] = await place().ledger.get<{ isPage: boolean }>([key], { consistent: true });
    if (!answered?.value.isPage) return undefined;
    if (spared-- > 0) return undefined;
    from = Math.min(from, now);
    onDown();
    await place().wait(kind === 'hanging' ? 60_000 : 5);
    if (typeof kind === 'number') return new Response(request, { status: kind });
    throw new RequestError('connection error', 'The host is down.', { retryable: true });
  };
}

/** A spider of the site. With `linksChange`, a changing page changes its links as well as its items. */
export function spiderOf(
  place: () => Place,
  site: Site,
  linksChange: boolean,
  onClosed: (crawl: string) => void,
  outage?: ReturnType<typeof randomOutage>,
  club?: ReturnType<typeof randomClub>,
) {
  const hits = new Map<string, number>();
  const kindOf = (url: string) => site.get(url)?.kind;
  const answer = (url: URL, request: Request, crawl: string): Answer => {
    const { href, pathname } = url;
    if (pathname === '/robots.txt') return { status: 404 };
    const refusal = club?.guard(url, request);
    if (refusal) return refusal;
    const page = site.get(href) ?? LEAF;
    const hit = hits.get(href) ?? 0;
    hits.set(href, hit + 1);
    if (isFile(href)) return fileAnswer(href, hit);
    if (page.kind === 'missing') return { status: 404 };
    if (page.kind === 'redirect') return { status: 302, headers: { location: page.links[0]! } };
    if (page.kind === 'flaky' && hit === 0) return { status: 500 };
    if (page.kind === 'busy' && hit === 0) return { status: 429, headers: { 'retry-after': '90' } };
    const version = page.kind === 'changing' ? hit : 0;
    const links = page.kind === 'changing' && linksChange ? [...page.links, passingLink(href, version)] : page.links;
    return conditionally(request, crawl, String(version), JSON.stringify({ ...page, links, version }));
  };
  const web = (crawl: string) =>
    virtualWeb(
      place,
      (url, request) => answer(url, request, crawl),
      () => place().clock.random() ** 3 * 3000,
    );
  return defineSpider({
    name: 'simulated',
    items: [Fact, Tag, Checksum],
    login: club?.login,
    async downloader(request, { crawlId }) {
      if (kindOf(request.url) === 'kills-fetch') return place().exit();
      // An outage stands for a flaky page's one failure. Together they could use up its tries, which is no breach.
      const spend = () => kindOf(request.url) === 'flaky' && hits.set(request.url, 1);
      return (await outage?.(request, crawlId, spend)) ?? web(crawlId)(request);
    },
    callbacks: {
      async *parse(response) {
        const { url } = response;
        const { kind, links, twice, items, tag, version } = JSON.parse(response.text) as Page & { version: number };
        if (kind === 'throws') throw new Error('The page is bad.');
        if (kind === 'hangs') await new Promise(() => {});
        if (kind === 'kills-parse') await place().exit();
        for (let index = 0; index < items; index++) yield Fact({ url, version, index });
        if (tag) yield Tag({ tag });
        for (const link of links) yield this.request(link, 'parse');
        for (const link of twice ? [twice, twice] : []) yield this.request(link, 'parse', { dontFilter: true });
        if (this.settings.archive) yield* filesFrom(response, items, tag) as Iterable<never>;
      },
      stored: ({ file: { path, sha256 }, meta }) => [Checksum({ from: meta.from, path, sha256 })],
    },
    pipelines: [
      (item) => (item.table === 'facts' && kindOf(item.data.url) === 'kills-pipeline' ? place().exit() : item),
      dropDuplicates((item) => (item.table === 'tags' ? item.data.tag : undefined)),
    ],
    closed() {
      onClosed(this.crawlId);
    },
  });
}
