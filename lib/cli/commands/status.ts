import { maskLogins } from '../../model/web/url.ts';
import { estimateCost } from '../../results/tables/cost.ts';
import { type Backend, findCrawl, snapshotOf, withBackend } from '../backend/backend.ts';
import { busiestHosts } from '../backend/busiest-hosts.ts';
import { crawlJson } from '../backend/crawl-json.ts';
import { stateOf } from '../backend/crawl-state.ts';
import { destinationLine, destinationsOf, type DestinationStatus } from '../../delivery/status.ts';
import { followCrawl } from '../crawl/follow.ts';
import { defineCommand } from '../input/command.ts';
import { jsonOption, stackOption } from '../input/options.ts';
import { costText } from '../output/cost.ts';
import { type HostStatus, hostsText } from '../output/hosts.ts';
import { countsLine } from '../output/progress.ts';
import { advice, changesLine, hasEnded, reasonRows, type Snapshot } from '../output/summary.ts';
import { formatTable } from '../output/table.ts';
import { print } from '../output/terminal.ts';
import { formatDuration, formatTime } from '../output/wording.ts';

function statusText(
  backend: Backend,
  snapshot: Snapshot,
  hosts: readonly HostStatus[],
  destinations: readonly DestinationStatus[],
): string {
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
        ...Object.entries(crawl.args).map(([name, value]) =>
          maskLogins(`${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`),
        ),
      ].join(' '),
    ],
    ['Retry of', crawl.retryOf?.[0]],
    ['Status', reason === undefined || reason === 'finished' ? state : `${state} (${reason})`],
    ...[...(finish?.problems ?? []), ...advice(snapshot)].map((problem) => ['Problem', problem]),
    ['Published', crawl.changes ? `yes. ${changesLine(crawl.changes)}` : hasEnded(crawl) ? 'no' : undefined],
    ...destinations.map((each) => ['Destination', destinationLine(each)]),
    ['Started', formatTime(crawl.startedAt)],
    ['Finished', finish && `${formatTime(finish.at)}, after ${formatDuration(finish.at - crawl.startedAt)}`],
    ['Counts', countsLine(snapshot)],
  ].filter((row): row is string[] => row[1] !== undefined);
  const cost = estimateCost(stats);
  return [formatTable(facts), formatTable(reasonRows({ crawl, stats })), hostsText(hosts), cost && costText(cost)]
    .filter(Boolean)
    .join('\n\n');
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
        const hosts = await busiestHosts(backend.ports, crawl);
        const destinations = await destinationsOf(backend.ports, crawl.spider);
        return print(
          json
            ? JSON.stringify({ ...crawlJson(backend, snapshot), hosts, destinations }, null, 2)
            : statusText(backend, snapshot, hosts, destinations),
        );
      }
      let last = '';
      const printChange = async (snapshot: Snapshot): Promise<void> => {
        const line = JSON.stringify(crawlJson(backend, snapshot));
        if (line !== last) await print((last = line));
      };
      return followCrawl(backend, crawl.id, { show: json ? printChange : undefined });
    }),
});
