import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../../base/json.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { LogLine } from '../../ports/ports.ts';
import { type Backend, findCrawl, withBackend } from '../backend/backend.ts';
import { stateOf } from '../backend/crawl-state.ts';
import { localLogReader } from '../backend/local-logs.ts';
import { defineCommand } from '../input/command.ts';
import { jsonOption, stackOption } from '../input/options.ts';
import { logText } from '../output/log.ts';
import { note, oneLine, print } from '../output/terminal.ts';

const LOCAL_POLL_MS = 250;
const STACK_POLL_MS = 2000;
/** Time for a stack's `closed` hook to begin, and for its last lines to reach CloudWatch. */
const LAST_LINES_MS = 10_000;

async function readerOf(backend: Backend, crawl: Crawl): Promise<() => AsyncIterable<LogLine> | Promise<LogLine[]>> {
  if (backend.stack === undefined) return localLogReader(crawl.id);
  const groups = Object.values(backend.parts.stages).map(({ logGroup }) => logGroup);
  return (await import('../../runtime/aws/inspect/logs.ts')).stackLogReader(groups, crawl.id, crawl.startedAt);
}

function isOver(backend: Backend, crawl: Crawl): boolean {
  if (backend.stack === undefined) return crawl.notified === true || stateOf(backend, crawl) === 'idle';
  return crawl.notified === true && Date.now() > crawl.finish!.at + LAST_LINES_MS;
}

export default defineCommand({
  summary: "Show a crawl's log lines",
  description:
    'Without an ID, it is the latest crawl. A stack keeps them for two weeks. LOG_LEVEL chooses what a crawl logs.',
  positionals: ['[ID]'],
  options: {
    follow: { type: 'boolean', short: 'f', help: 'Go on until the crawl has finished.' },
    ...jsonOption,
    ...stackOption,
  },
  examples: ['dragline logs', 'dragline logs poetry --follow --stack Dragline'],
  run: ({ follow, json, stack }, [id]) =>
    withBackend(stack, async (backend) => {
      let crawl = await findCrawl(backend, id);
      const read = await readerOf(backend, crawl);
      let count = 0;
      for (; ; crawl = await findCrawl(backend, crawl.id)) {
        const isLast = !follow || isOver(backend, crawl);
        for await (const { at, level, message, ...fields } of await read()) {
          const time = new Date(at).toISOString();
          count++;
          await print(
            json
              ? JSON.stringify({ time, level, message, ...fields })
              : `${time} ${level}: ${oneLine(logText(message, fields as JsonObject))}`,
          );
        }
        if (isLast) break;
        await sleep(stack === undefined ? LOCAL_POLL_MS : STACK_POLL_MS);
      }
      if (count === 0) note(`Crawl ${crawl.id} has no log lines.`);
    }),
});
