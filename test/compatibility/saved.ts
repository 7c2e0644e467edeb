import { cpSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { migrate } from '../../lib/migrations/index.ts';
import { toEntry } from '../../lib/runtime/aws/ledger-items.ts';
import { fromBody } from '../../lib/runtime/aws/message-body.ts';
import type { Spider } from '../../lib/spider/spider.ts';
import { Cloud } from '../simulation/cloud.ts';
import { dragline } from '../support/cli.ts';
import { crawl } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';

/** A copy of a project that a release left, under `test/fixtures/`. */
export function savedProject(path: string, env = {}) {
  const folder = tempFolder();
  cpSync(`test/fixtures/${path}`, folder, { recursive: true });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await dragline(folder, args, { env });
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const json = async (...args: string[]) => JSON.parse(await run(...args));
  return { folder, run, json, query: (sql: string) => json('query', sql, '--format', 'json') };
}
