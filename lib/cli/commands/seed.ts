import { counted } from '../../base/counted.ts';
import { findCrawl, openStackBackend, withLocal } from '../backend.ts';
import { defineCommand } from '../command.ts';
import { stateOf } from '../crawl-state.ts';
import { spiderInputOptions, stackOption } from '../options.ts';
import { note, oneLine, print } from '../terminal.ts';
import { commandLine } from '../wording.ts';

const MAX_SHOWN_REJECTIONS = 20;

export default defineCommand({
  summary: 'Add URLs to a crawl, or start one from them',
  description:
    "The URLs join the spider's open crawl, or start one, whose id is printed. A file or stdin has a URL a line, or a column of them. " +
    'Lines that are no URL are reported, the rest are seeded, and the exit code is 1.',
  positionals: ['[URL | FILE | - ...]'],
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
  ],
  async run({ spider, crawl, arg, set, stack }, sources) {
    const [{ readSeeds }, { seedLocally, seedOnStack }, { seedInput }] = await Promise.all([
      import('../seed-input.ts'),
      import('../send-seeds.ts'),
      import('../target.ts'),
    ]);
    const order = { spider, crawl, ...seedInput(arg, set) };
    const { urls, rejections } = await readSeeds(sources);
    const id = await (stack === undefined
      ? seedLocally(order, urls)
      : seedOnStack(await openStackBackend(stack), order, urls));
    await print(id);
    for (const { reason } of rejections.slice(0, MAX_SHOWN_REJECTIONS)) note(oneLine(reason), 'red');
    const leftOut = rejections.length > 0 ? `, and left out ${counted(rejections.length, 'bad line')}` : '';
    note(`Added ${counted(urls.length, 'URL')} to crawl ${id}${leftOut}.`);
    const isIdle =
      stack === undefined && (await withLocal(async (local) => stateOf(local, await findCrawl(local, id)) === 'idle'));
    note(`Next: ${commandLine({ stack }, isIdle ? `crawl --crawl ${id}` : `status ${id} --follow`)}`);
    return rejections.length > 0 ? 1 : 0;
  },
});
