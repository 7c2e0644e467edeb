import { existsSync } from 'node:fs';
import { firstOfEach } from '../../base/collections.ts';
import { listCrawls } from '../../state/crawls.ts';
import { type Backend, snapshotOf, STATE_FOLDER, withBackend } from '../backend/backend.ts';
import { crawlJson } from '../backend/crawl-json.ts';
import { stateOf } from '../backend/crawl-state.ts';
import { defineCommand } from '../input/command.ts';
import { jsonOption, stackOption } from '../input/options.ts';
import { isHeld } from '../output/summary.ts';
import { formatTable } from '../output/table.ts';
import { note, print } from '../output/terminal.ts';
import { commandLine, formatTime } from '../output/wording.ts';

async function showNone(stack: string | undefined, json: boolean): Promise<void> {
  if (json) await print('[]');
  else note(`There are no crawls yet. Start one with "${commandLine({ stack }, 'crawl URL')}".`);
}

async function show(backend: Backend, json: boolean, latest: boolean): Promise<void> {
  const { ledger } = backend.ports;
  let crawls = await listCrawls(ledger);
  if (latest) crawls = firstOfEach(crawls, ({ spider }) => spider);
  const snapshots = await Promise.all(crawls.map((crawl) => snapshotOf(ledger, crawl)));
  if (snapshots.length === 0) return showNone(backend.stack, json);
  if (json)
    return print(
      JSON.stringify(
        snapshots.map((each) => crawlJson(backend, each)),
        null,
        2,
      ),
    );
  const rows = snapshots.map(({ crawl, stats: { done = 0, failed = 0, items = 0 } }) => {
    const reason = crawl.finish?.reason ?? crawl.stopping;
    const notes = [reason !== 'finished' && reason, isHeld(crawl) && 'held', crawl.deleted && 'deleted']
      .filter(Boolean)
      .join(', ');
    const status = stateOf(backend, crawl) + (notes && ` (${notes})`);
    return [crawl.id, crawl.spider, status, formatTime(crawl.startedAt), done, failed, items];
  });
  return print(formatTable([['CRAWL', 'SPIDER', 'STATUS', 'STARTED', 'DONE', 'FAILED', 'ITEMS'], ...rows]));
}

export default defineCommand({
  summary: 'List the crawls, the latest first',
  options: { latest: { type: 'boolean', help: "Only each spider's latest crawl." }, ...jsonOption, ...stackOption },
  examples: ['dragline crawls', 'dragline crawls --latest', 'dragline crawls --json --stack Dragline'],
  async run({ latest, json, stack }) {
    if (stack === undefined && !existsSync(STATE_FOLDER)) return showNone(stack, json);
    return withBackend(stack, (backend) => show(backend, json, latest));
  },
});
