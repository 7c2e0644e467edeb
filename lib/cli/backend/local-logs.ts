import { appendFileSync, createReadStream, existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { LogLine, WorkerPorts } from '../../ports/ports.ts';
import { STATE_FOLDER } from './backend.ts';

const fileOf = (crawl: string): string => join(STATE_FOLDER, 'logs', `${crawl}.jsonl`);

/** Keeps a local crawl's log lines for `dragline logs`. One that cannot be kept, as on a full disk, has still been shown. */
export function localLogWriter(crawl: string): WorkerPorts['log'] {
  return (level, message, fields) => {
    try {
      mkdirSync(dirname(fileOf(crawl)), { recursive: true });
      appendFileSync(fileOf(crawl), `${JSON.stringify({ ...fields, at: Date.now(), level, message, crawl })}\n`);
    } catch {}
  };
}

/** Gives a function that reads the lines that it has not read before. One that a kill cut short is passed over. */
export function localLogReader(crawl: string): () => AsyncGenerator<LogLine> {
  let start = 0;
  return async function* () {
    if (!existsSync(fileOf(crawl))) return;
    let rest = '';
    for await (const chunk of createReadStream(fileOf(crawl), { start, encoding: 'utf8' })) {
      const lines = (rest + (chunk as string)).split('\n');
      rest = lines.pop()!;
      for (const line of lines) {
        start += Buffer.byteLength(line) + 1;
        try {
          yield JSON.parse(line) as LogLine;
        } catch {}
      }
    }
  };
}

export function deleteLocalLog(crawl: string): void {
  rmSync(fileOf(crawl), { force: true });
}
