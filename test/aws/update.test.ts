import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { openAwsPorts } from '../../lib/runtime/aws/ports.ts';
import { readCounters } from '../../lib/state/counters.ts';
import { page, serve } from '../support/site.ts';
import { deploy, redeploy, updateFunctions } from './support/deploy.ts';
import { runFunctions } from './support/shared-stack.ts';
import { select } from './support/trino.ts';

const SIZE = 60;
/** By type, the properties whose change makes CloudFormation replace a resource that holds data. */
const REPLACING: Record<string, string[]> = {
  'AWS::SQS::Queue': ['QueueName', 'FifoQueue'],
  'AWS::DynamoDB::Table': ['TableName', 'KeySchema', 'AttributeDefinitions', 'LocalSecondaryIndexes'],
  'AWS::S3::Bucket': ['BucketName'],
  'AWS::Glue::Database': ['CatalogId', 'DatabaseInput'],
  'AWS::Athena::WorkGroup': ['Name'],
};

test.each([1, 2])(
  'a stack of format %i is updated with a crawl in flight, and keeps its current rows and changes',
  async (format) => {
    const release = execFileSync('bash', ['test/compatibility/release.sh', String(format)], {
      encoding: 'utf8',
    }).trim();
    let renamed = -1;
    const { origin } = await serve((target) => {
      const n = Number(target.slice(1));
      const links = [0, ...[1, 2, 3, 4].map((child) => 4 * n + child).filter((child) => child < SIZE)];
      return n < SIZE ? page(n === renamed ? 'Renamed' : `Page ${n}`, ...links.map((link) => `/${link}`)) : undefined;
    });
    const props = { spiders: [] };
    const before = await deploy(`Updated${format}`, props, release);
    const { ledger } = before.ports;

    // Once some rows are stored, each stage's workers die with their work done and their messages not yet deleted.
    let isEnding = false;
    const killed = new Set<string>();
    const old = await runFunctions(before, {
      async around({ queue, sandbox }, invoke) {
        const outcome = await invoke();
        if (!isEnding || killed.has(queue)) return outcome;
        killed.add(queue);
        sandbox.kill();
        return { died: true };
      },
    });
    await before.sendSeeds([{ url: `${origin}/0`, crawl: 'finished', settings: { httpcacheEnabled: true } }]);
    await old.finished('finished');
    renamed = 1;
    // With a delay, requests are parked in the ledger and wake-ups are on their way.
    await before.sendSeeds([{ url: `${origin}/0`, crawl: 'in-flight', settings: { downloadDelay: 0.25 } }]);
    await old.waitFor('some rows', async () => (await readCounters(ledger, 'in-flight')).items! >= 10);
    isEnding = true;
    await old.waitFor('the kills', () => killed.has('responses') && killed.has('items'));
    await old.stop();
    expect((await readCounters(ledger, 'in-flight')).items).toBeLessThan(SIZE);

    const after = { ...(await redeploy(before, props)), ports: openAwsPorts(before.config) };
    const stateful = ({ assembly }: typeof before) =>
      Object.entries(assembly.resources).flatMap(([id, { Type, Properties }]) =>
        REPLACING[Type] ? [[id, Type, REPLACING[Type].map((name) => Properties[name])]] : [],
      );
    expect(stateful(after)).toEqual(stateful(before));
    await updateFunctions(after);

    const lambda = await runFunctions(after);
    const { finish, changes } = await lambda.finished('in-flight');
    expect(finish).toMatchObject({ reason: 'finished', problems: [], stats: { done: SIZE, items: SIZE } });
    expect(changes).toMatchObject({ added: 0, changed: 1, removed: 0 });
    const urls = Array.from({ length: SIZE }, (_, n) => `${origin}/${n}`).sort();
    for (const table of [
      "pages WHERE crawl_id = 'in-flight'",
      "requests WHERE crawl_id = 'in-flight'",
      "pages_changes WHERE crawl_id = 'finished'",
      'pages_current',
    ]) {
      const rows = await select(after.config.database, `SELECT url FROM ${table}`);
      expect(rows.map(({ url }): string => url).sort(), table).toEqual(urls);
    }

    await after.sendSeeds([{ url: `${origin}/0`, crawl: 'same' }]);
    expect((await lambda.finished('same')).changes).toMatchObject({ added: 0, changed: 0, removed: 0 });
    const settings = { httpcacheEnabled: true, httpcacheIgnoreMissing: true, closespiderPagecount: 1 };
    await after.sendSeeds([{ url: `${origin}/2`, crawl: 'cached', settings }]);
    expect((await lambda.finished('cached')).finish!.stats.items).toBeGreaterThan(0);
    expect(await lambda.deadLetters()).toBe(0);
  },
);
