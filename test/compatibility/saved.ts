import { cpSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
// Virtual time would run on while a step was being loaded.
import '../../lib/migrations/1-to-2.ts';
import '../../lib/migrations/2-to-3.ts';
import { migrate } from '../../lib/migrations/index.ts';
import { toEntry } from '../../lib/runtime/aws/ledger-items.ts';
import { contentOf, fromContent } from '../../lib/runtime/aws/message-body.ts';
import type { Spider } from '../../lib/spider/spider.ts';
import { Cloud, type CloudOptions, DAY } from '../simulation/cloud.ts';
import { Lambda } from '../simulation/lambda.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';

export const readFixture = (path: string) => JSON.parse(readFileSync(`test/fixtures/${path}`, 'utf8'));

/** A copy of a project that a release left. */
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

/** A simulated stack with the table and bucket that a release left. `release` gives it the messages and lets it sweep. */
export async function savedStack(path: string, spider: Spider, options: Partial<CloudOptions> = {}) {
  const { savedAt, sqs, dynamodb, s3 } = readFixture(path);
  const now = Number(savedAt);
  // With repair off, only the saved messages can move its open crawl on.
  const cloud = new Cloud({ spiders: [spider], repair: false, ...options });
  await cloud.clock.run(now - cloud.clock.now());
  const entries = dynamodb.map(toEntry);
  // A sweep leaves an old stack's crawls alone, which the simulation's does only if they are not on its list.
  const isActive = ({ partition }: { partition: string }) => partition === 'active';
  await cloud.ledger.put(entries.filter((entry: any) => !isActive(entry)));
  for (const { key, base64 } of s3) await cloud.store.put(key, Buffer.from(base64, 'base64'));
  return {
    cloud,
    /** Gives this many scheduled sweeps a turn at once, and says whether one saw the end. */
    migrate: async (sweeps = 1) => {
      let isOver = false;
      const turns = Promise.all(Array.from({ length: sweeps }, () => new Lambda(cloud).invoke(migrate)));
      void turns.then(() => (isOver = true));
      await cloud.clock.run(DAY, () => isOver);
      return (await turns).includes(true);
    },
    release: async () => {
      await cloud.ledger.put(entries.filter(isActive));
      const types = new Set<string>();
      for (const { queue, visibleAt, body } of sqs) {
        const { message } = fromContent(await contentOf(cloud.store, body));
        types.add(message.type);
        await cloud.queues.send(queue, [{ message, delayMs: visibleAt - now }]);
      }
      return types;
    },
  };
}
