import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { App, Stack } from 'aws-cdk-lib';
import { expect, onTestFinished, test } from 'vitest';
import { Catalog } from '../../infra/catalog.ts';
import { glueTables, savedQueries } from '../../lib/results/sql/glue.ts';
import { tablesOf } from '../../lib/results/tables/tables.ts';
import { site } from '../../lib/spider/generic/site.ts';
import { tempFolder } from '../support/folder.ts';

/** As much of Glue, Athena and CloudFormation as the function calls. */
async function serveAws() {
  const aws = {
    url: '',
    tables: new Map<string, any>(),
    queries: new Map<string, any>(),
    answers: [] as any[],
    writes: 0,
    isDown: false,
  };
  const calls: Record<string, (input: any) => unknown> = {
    GetTables: () => ({ TableList: [...aws.tables.values()] }),
    CreateTable: ({ TableInput }) => void aws.tables.set(TableInput.Name, TableInput),
    UpdateTable: ({ TableInput }) => void aws.tables.set(TableInput.Name, TableInput),
    DeleteTable: ({ Name }) => void aws.tables.delete(Name),
    ListNamedQueries: () => ({ NamedQueryIds: [...aws.queries.keys()] }),
    BatchGetNamedQuery: ({ NamedQueryIds }) => ({
      NamedQueries: NamedQueryIds.map((id: string) => aws.queries.get(id)),
    }),
    CreateNamedQuery: (query) => void aws.queries.set(query.Name, { ...query, NamedQueryId: query.Name }),
    UpdateNamedQuery: (query) => void aws.queries.set(query.NamedQueryId, query),
    DeleteNamedQuery: ({ NamedQueryId }) => void aws.queries.delete(NamedQueryId),
  };
  const server = createServer((request, response) => {
    void json(request).then((input) => {
      const action = String(request.headers['x-amz-target']).split('.')[1];
      if (request.method === 'PUT') return aws.answers.push(input) && response.end();
      if (aws.isDown) return response.writeHead(400).end('{"__type":"AccessDeniedException","message":"Not yours"}');
      if (/^(?:Create|Update|Delete)/.test(action!)) aws.writes++;
      return response.end(JSON.stringify(calls[action!]!(input) ?? {}));
    });
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  aws.url = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  return aws;
}

test(
  "the catalog's function sets what the template would, leaves a user's own alone, and reports a failure",
  { timeout: 180_000 },
  async () => {
    const [aws, tables, place] = [await serveAws(), tablesOf([site]), { database: 'shop', location: 's3://lake/' }];
    const app = new App({ outdir: tempFolder() });
    new Catalog(new Stack(app, 'Shop'), 'Catalog', {
      name: 'shop',
      location: place.location,
      tables,
      byFunction: true,
    });
    const { directory } = app.synth();
    const { Resources } = JSON.parse(readFileSync(join(directory, 'Shop.template.json'), 'utf8'));
    const { Environment } = Object.values<any>(Resources).find(
      ({ Type }) => Type === 'AWS::Lambda::Function',
    ).Properties;
    const invoke = (event: object) =>
      promisify(execFile)(
        process.execPath,
        ['-e', `require('./index.js').handler(${JSON.stringify(event)}, { getRemainingTimeInMillis: () => 150000 })`],
        {
          cwd: join(
            directory,
            readdirSync(directory).find((name) => name.startsWith('asset.'))!,
          ),
          env: {
            ...Environment.Variables,
            AWS_ENDPOINT_URL: aws.url,
            AWS_REGION: 'us-east-1',
            AWS_ACCESS_KEY_ID: 'test',
            AWS_SECRET_ACCESS_KEY: 'test',
            AWS_EC2_METADATA_DISABLED: 'true',
          },
        },
      );
    aws.tables.set('mine', { Name: 'mine' });
    aws.tables.set('pages', { Name: 'pages' });
    aws.tables.set('dropped', { Name: 'dropped', Parameters: { 'dragline.digest': 'x' } });
    aws.queries.set('mine', { Name: 'mine', NamedQueryId: 'mine' });
    await invoke({ RequestType: 'Update', ResponseURL: aws.url, RequestId: 'first' });
    const wanted = glueTables(tables, place);
    expect(aws.answers).toMatchObject([{ Status: 'SUCCESS', RequestId: 'first' }]);
    expect([...aws.tables.keys()].sort()).toEqual(['mine', ...wanted.map(({ Name }) => Name)].sort());
    for (const table of wanted) expect(aws.tables.get(table.Name)).toMatchObject(table);
    expect([...aws.queries.keys()]).toEqual(['mine', ...savedQueries(tables).map(({ name }) => name)]);

    // CloudFormation's clean-up deletes a table that was in the template before, and then the update ends.
    aws.tables.delete('pages');
    aws.writes = 0;
    await invoke({ source: 'aws.cloudformation' });
    expect([aws.tables.has('pages'), aws.writes]).toEqual([true, 1]);

    aws.isDown = true;
    await invoke({ RequestType: 'Update', ResponseURL: aws.url });
    expect(aws.answers[1]).toMatchObject({ Status: 'FAILED', Reason: 'Not yours' });
  },
);
