import { counted } from '../../base/counted.ts';
import { findCrawl, openStackBackend, withLocal } from '../backend/backend.ts';
import { stateOf } from '../backend/crawl-state.ts';
import { defineCommand } from '../input/command.ts';
import { spiderInputOptions, stackOption } from '../input/options.ts';
import { note, oneLine, print } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';

const MAX_SHOWN_REJECTIONS = 20;

export default defineCommand({
  summary: 'Add URLs to a crawl, or start one from them',
  description:
    "The URLs join the spider's open crawl, or start one, whose id is printed. A file, an S3 object or stdin has a URL a line, or a column of them, gzipped or not. " +
    'Lines that are no URL are reported, the rest are seeded, and the exit code is 1.',
  positionals: ['[URL | FILE | s3://BUCKET/KEY | - ...]'],
  options: {
    spider: {
      type: 'string',
      value: 'SPIDER',
      help: "A name or a file. Without it: the crawl's, or the default spider.",
    },
    crawl: { type: 'string', value: 'ID', help: 'The crawl to join or start.' },
    ...spiderInputOptions,
    ...stackOption,
  },
  examples: [
    'dragline seed https://example.com/ --stack Dragline',
    'dragline seed urls.csv --spider books --crawl monday',
    'dragline seed s3://lists/urls.txt.gz --stack Dragline',
  ],
  async run({ spider, crawl, arg, set, stack }, sources) {
    const [
      { isLongList, readSeeds },
      { inMessages, seedLocally, seedOnStack },
      { seedListLocally, seedListOnStack },
      { seedInput },
    ] = await Promise.all([
      import('../input/seed-input.ts'),
      import('../backend/send-seeds.ts'),
      import('../backend/long-seeds.ts'),
      import('../input/target.ts'),
    ]);
    const order = { spider, crawl, ...seedInput(arg, set) };
    const [long, short] = [sources.filter(isLongList), sources.filter((source) => !isLongList(source))];
    const list = long.length > 0 && short.length === 0 ? undefined : await readSeeds(short);
    const backend = stack === undefined ? undefined : await openStackBackend(stack);
    let bad = list?.rejections.length ?? 0;
    // The long ones go first, as a crawl of a few URLs could finish before they came.
    for (const source of long) {
      const seeded = backend
        ? { crawl: await seedListOnStack(backend, order, source), bad: 0 }
        : await seedListLocally(order, source);
      order.crawl = seeded.crawl;
      bad += seeded.bad;
    }
    if (list) {
      const { urls, rejections } = list;
      order.crawl = await (backend ? seedOnStack(backend, order, urls) : seedLocally(order, inMessages(urls)));
      for (const { reason } of rejections.slice(0, MAX_SHOWN_REJECTIONS)) note(oneLine(reason), 'red');
      const leftOut = rejections.length > 0 ? `, and left out ${counted(rejections.length, 'bad line')}` : '';
      note(`Added ${counted(urls.length, 'URL')} to crawl ${order.crawl}${leftOut}.`);
    }
    const id = order.crawl!;
    await print(id);
    const isIdle =
      stack === undefined && (await withLocal(async (local) => stateOf(local, await findCrawl(local, id)) === 'idle'));
    note(`Next: ${commandLine({ stack }, isIdle ? `crawl --crawl ${id}` : `status ${id} --follow`)}`);
    return bad > 0 ? 1 : 0;
  },
});
