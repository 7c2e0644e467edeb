import { type Cost, estimateCost, formatDollars, PRICE_BASIS } from '../../results/cost.ts';
import { type Backend, findCrawl, snapshotOf, withBackend } from '../backend.ts';
import { defineCommand } from '../command.ts';
import { crawlJson } from '../crawl-json.ts';
import { stateOf } from '../crawl-state.ts';
import { followCrawl } from '../follow.ts';
import { jsonOption, stackOption } from '../options.ts';
import { countsLine } from '../progress.ts';
import { advice, reasonRows } from '../summary.ts';
import { formatTable } from '../table.ts';
import { print } from '../terminal.ts';
import type { Snapshot } from '../thread-messages.ts';
import { formatDuration, formatTime } from '../wording.ts';

function costText({ dollars, lines }: Cost): string {
  const rows = lines.map((line) => [line.service, Math.ceil(line.used), line.unit, formatDollars(line.dollars)]);
  return `${formatTable(rows)}\nEstimated cost: ${formatDollars(dollars)} (${PRICE_BASIS})`;
}

function statusText(backend: Backend, snapshot: Snapshot): string {
  const { crawl, stats } = snapshot;
  const { finish } = crawl;
  const state = stateOf(backend, crawl);
  const reason =
    state === 'idle' ? `continue it with "dragline crawl --crawl ${crawl.id}"` : (finish?.reason ?? crawl.stopping);
  const facts = [
    ['Crawl', crawl.id + (crawl.deleted ? ' (deleted, but for its results)' : '')],
    [
      'Spider',
      [
        crawl.spider,
        ...Object.entries(crawl.args).map(
          ([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
        ),
      ].join(' '),
    ],
    ['Retry of', crawl.retryOf?.[0]],
    ['Status', reason === undefined || reason === 'finished' ? state : `${state} (${reason})`],
    ...[...(finish?.problems ?? []), ...advice(snapshot)].map((problem) => ['Problem', problem]),
    ['Started', formatTime(crawl.startedAt)],
    ['Finished', finish && `${formatTime(finish.at)}, after ${formatDuration(finish.at - crawl.startedAt)}`],
    ['Counts', countsLine(snapshot)],
  ].filter((row): row is string[] => row[1] !== undefined);
  const cost = estimateCost(stats);
  return [formatTable(facts), formatTable(reasonRows(stats)), cost && costText(cost)].filter(Boolean).join('\n\n');
}

export default defineCommand({
  summary: 'Show how a crawl is going, what it has used, and what that costs',
  description:
    'Without an ID, the latest crawl. With --follow, the exit code is the one that "dragline crawl" would give.',
  positionals: ['[ID]'],
  options: {
    follow: {
      type: 'boolean',
      short: 'f',
      help: 'Watch until the crawl finishes. With --json, print a line a change.',
    },
    ...jsonOption,
    ...stackOption,
  },
  examples: ['dragline status', 'dragline status poetry --follow --stack Dragline'],
  run: ({ follow, json, stack }, [id]) =>
    withBackend(stack, async (backend) => {
      const crawl = await findCrawl(backend, id);
      if (!follow) {
        const snapshot = await snapshotOf(backend.ports.ledger, crawl);
        return print(json ? JSON.stringify(crawlJson(backend, snapshot), null, 2) : statusText(backend, snapshot));
      }
      let last = '';
      const printChange = async (snapshot: Snapshot): Promise<void> => {
        const line = JSON.stringify(crawlJson(backend, snapshot));
        if (line !== last) await print((last = line));
      };
      return followCrawl(backend, crawl.id, { show: json ? printChange : undefined });
    }),
});
