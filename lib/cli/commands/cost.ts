import { counted, formatCount } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { PRICE_BASIS } from '../../results/tables/cost.ts';
import { isGone } from '../../state/retention.ts';
import { findCrawl, snapshotOf, withBackend } from '../backend/backend.ts';
import { forecast } from '../cost/forecast.ts';
import { readSample, type Sample } from '../cost/sample.ts';
import { defineCommand } from '../input/command.ts';
import { jsonOption, stackOption } from '../input/options.ts';
import { costText } from '../output/cost.ts';
import { formatTable } from '../output/table.ts';
import { note, print } from '../output/terminal.ts';

/** Fewer say little of a site. */
const ENOUGH_PAGES = 50;
const SUFFIXES: Record<string, number> = { '': 1, k: 1e3, m: 1e6 };

function readPages(text: string): number {
  const [, digits, suffix = ''] = /^(\d{1,3}(?:[,_]\d{3})+|\d+(?:\.\d+)?(?:e\d+)?)([km]?)$/i.exec(text.trim()) ?? [];
  const pages = Number(digits?.replace(/[,_]/g, '')) * SUFFIXES[suffix.toLowerCase()]!;
  if (pages >= 1 && Number.isSafeInteger(Math.round(pages)) && (suffix || Number.isInteger(pages)))
    return Math.round(pages);
  throw new UsageError(`--pages cannot be "${text}". Give a number of pages, such as 50000, 50k or 2.5M.`);
}

function sampleText(id: string, sample: Sample): string {
  const { pages, hosts, bytes, downloadMs, chained, paced, gapMs, rendered } = sample;
  const shares = [
    [chained, 'in a chain of links'],
    [paced, `on hosts that were asked every ${(gapMs / 1000).toFixed(1)} s`],
    [rendered, 'rendered'],
  ] as const;
  return formatTable([
    ['Sample', `${counted(pages, 'page')} of ${counted(hosts, 'host')}, from crawl ${id}`],
    ['A page', `${formatCount(bytes / 1000)} KB, downloaded in ${formatCount(downloadMs)} ms`],
    ...shares.filter(([share]) => share >= 0.01).map(([share, what]) => [`${Math.round(share * 100)}%`, what]),
  ]);
}

export default defineCommand({
  summary: 'Estimate what a crawl would cost on a stack, from a sample',
  description:
    'The sample is a crawl that you have run, by default the latest. A few hundred pages will do. ' +
    'Run it with the delays and settings that you mean to deploy.',
  positionals: ['[ID]'],
  options: {
    pages: { type: 'string', value: 'N', default: '1M', help: 'The size of the whole crawl, as 50000, 50k or 2.5M.' },
    ...jsonOption,
    ...stackOption,
  },
  examples: ['dragline cost', 'dragline cost sample --pages 250k'],
  async run({ pages: given, json, stack }, [id]) {
    const pages = readPages(given);
    return withBackend(stack, async (backend) => {
      const { ledger, clock } = backend.ports;
      const { crawl, stats } = await snapshotOf(ledger, await findCrawl(backend, id));
      if (isGone(crawl, clock.now()))
        throw new UsageError(`Crawl ${crawl.id} was deleted or has expired. Run a new sample.`);
      const sample = await readSample(ledger, crawl.id, stats);
      if (!sample) throw new UsageError(`Crawl ${crawl.id} has downloaded nothing, so it is no sample.`);
      const cost = forecast(sample, pages);
      if (sample.pages < Math.min(ENOUGH_PAGES, pages))
        note(`The sample has only ${counted(sample.pages, 'page')}, so this is rough.`);
      return print(
        json
          ? JSON.stringify({ crawl: crawl.id, sample, pages, ...cost, basis: PRICE_BASIS }, null, 2)
          : `${sampleText(crawl.id, sample)}\n\nFor ${counted(pages, 'page')} on a stack:\n${costText(cost)}`,
      );
    });
  },
});
