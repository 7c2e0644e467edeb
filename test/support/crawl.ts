import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { crawlLocally } from '../../lib/runtime/local/crawl.ts';
import { type LocalPorts, openLocalPorts } from '../../lib/runtime/local/ports.ts';
import type { Spider } from '../../lib/spider/spider.ts';
import type { SeedBody } from '../../lib/stages/seed/seed-body.ts';
import { tempFolder } from './folder.ts';
import { visibleRows } from './stored.ts';

export function tempPorts(): LocalPorts {
  const ports = openLocalPorts(tempFolder());
  onTestFinished(() => ports.disk.close());
  return ports;
}

/** Runs a spider, or `site` on a URL, through the local runner in this process. */
export async function crawl(target: Spider | string, seed: SeedBody = {}, ports = tempPorts()) {
  const logs: string[] = [];
  const spiders = typeof target === 'string' ? [] : [target];
  const ended = await crawlLocally(ports, {
    project: { spiders },
    seed: {
      crawl: randomUUID(),
      ...(typeof target === 'string' ? { spider: 'site', url: target } : { spider: target.name }),
      ...seed,
    },
    log: (level, message) => logs.push(`${level}: ${message}`),
  });
  const rows = async (table: string) =>
    (await visibleRows(ports.store, table)).filter((row) => row.crawl_id === ended.id);
  return { id: ended.id, ...ended.finish!, logs, rows, ports };
}
