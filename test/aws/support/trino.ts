import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { REGION, useMoto } from './moto.ts';
import { once, scratch, startServer, tool, until } from './processes.ts';

const properties = (values: object) =>
  Object.entries(values)
    .map(([name, value]) => `${name}=${value}\n`)
    .join('');

async function freePort(): Promise<number> {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address() as { port: number };
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function launch(moto: string, port: number) {
  const folder = scratch('trino');
  const files = {
    'config.properties': properties({
      coordinator: true,
      'node-scheduler.include-coordinator': true,
      'http-server.http.port': port,
      'http-server.log.enabled': false,
      'discovery.uri': `http://127.0.0.1:${port}`,
      'query.max-memory-per-node': '400MB',
      // By default it keeps the plan and figures of every query of the last 15 minutes in its heap.
      'query.min-expire-age': '1m',
      'query.max-history': 10,
    }),
    'node.properties': properties({
      'node.environment': 'test',
      'node.bind-ip': '127.0.0.1',
      'node.internal-address': '127.0.0.1',
      'plugin.dir': join(folder, 'plugin'),
    }),
    // With only the quick compiler, Java keeps 48 MB for code, which the classes that Trino makes for queries outgrow.
    'jvm.config':
      '-Xmx1G\n-XX:TieredStopAtLevel=1\n-XX:ReservedCodeCacheSize=512M\n-Djdk.attach.allowAttachSelf=true\n-Dfile.encoding=UTF-8\n-Duser.timezone=UTC\n',
    'catalog/awsdatacatalog.properties': properties({
      'connector.name': 'hive',
      'hive.metastore': 'glue',
      'hive.metastore.glue.region': REGION,
      'hive.metastore.glue.endpoint-url': moto,
      'hive.metastore.glue.aws-access-key': 'test',
      'hive.metastore.glue.aws-secret-key': 'test',
      'hive.s3.endpoint': moto,
      'hive.s3.region': REGION,
      'hive.s3.path-style-access': true,
      'hive.s3.ssl.enabled': false,
      'hive.s3.aws-access-key': 'test',
      'hive.s3.aws-secret-key': 'test',
      'hive.partition-projection-enabled': true,
      'hive.recursive-directories': true,
      'hive.security': 'allow-all',
      // moto's Glue keeps none.
      'hive.table-statistics-enabled': false,
    }),
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, 'etc', name)), { recursive: true });
    writeFileSync(join(folder, 'etc', name), text);
  }
  // The other plugins would only slow the start.
  mkdirSync(join(folder, 'plugin'));
  symlinkSync(tool('trino/opt/trino-server/plugin/hive'), join(folder, 'plugin/hive'));
  // Trino's launcher is a Python script, and its own environment has no Python.
  const PATH = [tool('trino/bin'), tool('moto/bin'), process.env.PATH].join(delimiter);
  const args = ['run', '--etc-dir', join(folder, 'etc'), '--data-dir', join(folder, 'data')];
  return startServer(tool('trino/bin/trino-server'), args, { ...process.env, PATH });
}

/** Starts Trino on moto's Glue and S3, and gives its URL. Call it early to have it start beside other work. */
export const useTrino = once(async () => {
  const moto = await useMoto();
  for (let attempt = 1; ; attempt++) {
    const port = await freePort();
    const server = launch(moto, port);
    await until('Trino to start', () => server.hasEnded || /SERVER STARTED/.test(server.stdout + server.stderr));
    if (!server.hasEnded) return `http://127.0.0.1:${port}`;
    // Another socket may have taken the port while Java was starting.
    if (attempt === 3) throw new Error(`Trino ended: ${server.stdout}${server.stderr}`);
  }
});

export interface TrinoResult {
  readonly columns: { name: string; type: string; typeSignature: any }[];
  readonly data: any[][];
  readonly stats: { physicalInputBytes: number; processedRows: number };
}

/** JSON, with integers too large for a number as bigints. */
function parseExactly(text: string): any {
  return JSON.parse(text, (_, value, { source = '' } = {} as any) =>
    typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value,
  );
}

/** Runs one statement on the engine that Athena is built on. */
export async function trino(database: string, sql: string): Promise<TrinoResult> {
  const url = await useTrino();
  const headers = {
    'X-Trino-User': 'test',
    'X-Trino-Catalog': 'awsdatacatalog',
    'X-Trino-Schema': database,
    'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME',
    connection: 'close',
  };
  return until('Trino to take queries', async () => {
    const result = { columns: [], data: [] as any[][], stats: undefined as any };
    for (let response = await fetch(`${url}/v1/statement`, { method: 'POST', body: sql, headers }); ;) {
      const { columns, data = [], stats, error, nextUri } = parseExactly(await response.text());
      // It answers for a while before it has found its own worker.
      if (['NO_NODES_AVAILABLE', 'SERVER_STARTING_UP'].includes(error?.errorName)) return undefined;
      if (error) throw new Error(error.message);
      Object.assign(result, { columns: columns ?? result.columns, data: result.data.concat(data), stats });
      if (!nextUri) return result;
      response = await fetch(nextUri, { headers });
    }
  });
}

/** A statement's rows, as objects. */
export async function select(database: string, sql: string): Promise<any[]> {
  const { columns, data } = await trino(database, sql);
  return data.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index]])));
}
