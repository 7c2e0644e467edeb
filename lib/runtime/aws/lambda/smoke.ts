import { SMOKE_SPIDER } from '../../../model/crawl.ts';
import type { Store } from '../../../ports/store.ts';
import { RESULTS_PREFIX, tablePrefix } from '../../../results/files/names.ts';
import { DEFINITIONS_PREFIX } from '../../../results/tables/catalog.ts';
import { SmokeRow } from '../../../results/tables/smoke.ts';
import { Response } from '../../../spider/response/response.ts';
import { defineSpider, type Spider } from '../../../spider/spider.ts';
import { workPrefix } from '../../../state/partitions.ts';
import type { Worker } from '../../../worker/worker.ts';

const PAGES: Readonly<Record<string, string>> = {
  '/': '<title>Café</title><a href="/plain">.</a><a href="/scripted">.</a>',
  '/plain': '<title>Plain</title>',
  '/scripted': '<title>Scripted</title><script>document.title = "Rendered"</script>',
};

/** Each stage counts under its own name, which tells `doctor` how far the crawl has come. */
const smokeSpider = ({ browser }: Worker): Spider =>
  defineSpider({
    name: 'smoke',
    *startRequests() {
      this.stats.inc('smoke/start');
      yield this.request('http://smoke.invalid/', 'parse');
    },
    items: [SmokeRow],
    settings: { robotstxtObey: false, trackChanges: false, compactResults: false },
    downloader(request, { stats }) {
      stats.inc(typeof browser === 'object' ? 'smoke/render' : 'smoke/fetch');
      const body = PAGES[new URL(request.url).pathname];
      const headers = { 'content-type': 'text/html; charset=utf-8' };
      return new Response(request, { status: body ? 200 : 404, headers, body });
    },
    pipelines: [(item, { stats }) => (stats.inc('smoke/pipeline'), item)],
    callbacks: {
      *parse(response) {
        this.stats.inc('smoke/parse');
        const hrefs = response.css('a::attr(href)').getAll();
        const links = hrefs.map((href, order) => ({ href, order }));
        yield SmokeRow({ title: response.css('title::text').get(''), price: 1.5, since: new Date(1e12 + 1), links });
        for (const href of hrefs) yield response.follow(href, 'parse', { render: !!browser && href === '/scripted' });
      },
    },
  });

/** Moves all results but the smoke table's among the crawl's working files, which no query reads and which expire. */
function keptApart(store: Store, crawl: string): Store {
  const folderFor = (key: string): string =>
    (key.startsWith(RESULTS_PREFIX) && !key.startsWith(tablePrefix(SmokeRow.table))) ||
    key.startsWith(DEFINITIONS_PREFIX)
      ? workPrefix(crawl)
      : '';
  const moved = (key: string): string => folderFor(key) + key;
  return {
    put: (key, ...rest) => store.put(moved(key), ...rest),
    get: (key, range) => store.get(moved(key), range),
    delete: (keys) => store.delete(keys.map(moved)),
    async *list(prefix) {
      for await (const key of store.list(moved(prefix))) yield key.slice(folderFor(prefix).length);
    },
  };
}

/** The worker for a crawl of `dragline doctor --smoke`. It has none of the user's code, reaches no site and tells no one. */
export function smokeWorker(worker: Worker, crawl: string): Worker {
  return {
    ...worker,
    project: { spiders: [{ ...smokeSpider(worker), name: SMOKE_SPIDER }] },
    ports: {
      ...worker.ports,
      store: keptApart(worker.ports.store, crawl),
      publish: async () => {},
      outlets: undefined,
    },
    defaults: { ...worker.defaults, closespiderPagecount: 0 },
  };
}
