import { expect, onTestFinished, test, vi } from 'vitest';
import { views } from '../../../lib/runtime/aws/inspect/doctor.ts';
import { localStore } from '../../../lib/runtime/local/store.ts';
import { serveAthena } from '../../results/tables/athena-server.ts';
import { tempFolder } from '../../support/folder.ts';

test('a view is queried on a day of each kind of its files, and with no files nothing is said to be read', async () => {
  const days: string[] = [];
  const view = { Name: 'books', TableType: 'VIRTUAL_VIEW', Parameters: {} };
  const tables = [{ ...view, StorageDescriptor: { Columns: [{ Name: 'crawl_day' }] } }];
  const { endpoint } = await serveAthena(
    (sql) => {
      days.push(/crawl_day = '(.*)'/.exec(sql)![1]!);
      return { columns: [{ name: 'title', type: 'varchar' }], rows: sql.includes("'2020-") ? [['Silk']] : [] };
    },
    { tables },
  );
  const env = { REGION: 'us-east-1', ACCESS_KEY_ID: 'test', SECRET_ACCESS_KEY: 'test', ENDPOINT_URL_ATHENA: endpoint };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(`AWS_${name}`, value);
  vi.stubEnv('AWS_PROFILE', undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  const store = localStore(tempFolder(), () => {});
  const stack: any = { config: { database: 'shop', workGroup: 'shop' }, ports: { store } };
  const check = async () => (await views(stack).next()).value;

  expect(await check()).toEqual({ found: expect.stringContaining('the reading of files is untried') });
  await store.put('results/books/crawl_day=2020-02-02/b=a1.jsonl.gz', Buffer.of());
  await store.put(`results/books.parquet/crawl_day=2020-01-01/a=a1-a2-${'0'.repeat(16)}.parquet`, Buffer.of());
  expect(await check()).toEqual({ found: expect.stringContaining('read a row from 1') });
  expect(days.slice(1)).toEqual(['2020-02-02', '2020-01-01']);
});
