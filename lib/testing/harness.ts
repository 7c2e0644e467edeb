import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { JsonObject } from '../base/json.ts';
import { type LocalPorts, openLocalPorts } from '../local/ports.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import type { Settings } from '../settings/settings.ts';
import type { Item } from '../spider/item.ts';
import type { ResponseInit } from '../spider/response.ts';
import type { Page } from './saved-page.ts';

/** What a crawl would be given on the command line. */
export interface TestInput {
  /** As with `-a`. */
  readonly args?: JsonObject;
  /** As with `-s`. The project's `dragline.config.ts` is not read. */
  readonly settings?: Settings;
}

/** What a test can see of any run. */
export interface TestOutput {
  /** The fields of the items, as validation left them: of one type, or with none of all. */
  readonly items: {
    <Data>(type: ((fields: never) => Item<string, Data>) & { readonly table: string }): Data[];
    (): unknown[];
  };
  /** Each line that was logged, as in `WARNING: …`. */
  readonly logs: readonly string[];
}

/** Collects a run's items and log. */
export function createRecorder(): { output: TestOutput; items: Item[]; log: WorkerPorts['log'] } {
  const items: Item[] = [];
  const logs: string[] = [];
  const fieldsOf = (type?: { table: string }): unknown[] =>
    items.filter(({ table }) => !type || table === type.table).map(({ data }) => data);
  return {
    output: { items: fieldsOf as TestOutput['items'], logs },
    items,
    log: (level, message) => logs.push(`${level}: ${message}`),
  };
}

/** Runs `act` on state that is thrown away afterwards. */
export async function withTemporaryPorts<T>(act: (ports: LocalPorts) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'dragline-'));
  const ports = openLocalPorts(folder);
  try {
    return await act(ports);
  } finally {
    await ports.disk.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A page with its headers as a download gives them. A body that was written as text is in UTF-8. */
export function responseInit(given: Page | string): ResponseInit {
  const { url, status, headers = {}, body = '' } = typeof given === 'string' ? { body: given } : given;
  const isXml = /^\s*<(?:\?xml|rss|feed|urlset|sitemapindex)\b/.test(Buffer.from(body.slice(0, 200)).toString());
  const type = `${isXml ? 'application/xml' : 'text/html'}${typeof body === 'string' ? '; charset=utf-8' : ''}`;
  const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  return { url, status, body, headers: { 'content-type': type, ...Object.fromEntries(named) } };
}
