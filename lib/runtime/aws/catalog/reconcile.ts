import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AthenaClient,
  BatchGetNamedQueryCommand,
  CreateNamedQueryCommand,
  DeleteNamedQueryCommand,
  type NamedQuery,
  paginateListNamedQueries,
  UpdateNamedQueryCommand,
} from '@aws-sdk/client-athena';
import {
  CreateTableCommand,
  DeleteTableCommand,
  type GlueClient,
  paginateGetTables,
  UpdateTableCommand,
} from '@aws-sdk/client-glue';
import { mapLimited } from '../../../base/concurrency.ts';
import { sha1 } from '../../../base/hash.ts';
import type { savedQueries, TableInput } from '../../../results/sql/glue.ts';

/** Tells our tables from those that users made in the same database, and an unchanged one from a changed one. */
const DIGEST_PARAMETER = 'dragline.digest';
/** The same for saved queries, which have no parameters. */
const QUERY_MARK = ' (Each deploy sets this query.)';
const TABLES_AT_ONCE = 5;
/** Athena takes 5 calls a second of each kind that deals with named queries. */
const QUERY_CALL_MS = 220;

/** Makes the database hold these tables, and no others of ours. */
export async function reconcileTables(
  glue: GlueClient,
  DatabaseName: string,
  tables: readonly TableInput[],
): Promise<void> {
  const digests = new Map<string, string | undefined>();
  for await (const { TableList = [] } of paginateGetTables({ client: glue }, { DatabaseName })) {
    for (const { Name, Parameters } of TableList) digests.set(Name!, Parameters?.[DIGEST_PARAMETER]);
  }
  await mapLimited(tables, TABLES_AT_ONCE, async (table) => {
    const digest = sha1(JSON.stringify(table));
    const TableInput = { ...table, Parameters: { ...table.Parameters, [DIGEST_PARAMETER]: digest } };
    if (!digests.has(table.Name)) await glue.send(new CreateTableCommand({ DatabaseName, TableInput }));
    else if (digests.get(table.Name) !== digest)
      await glue.send(new UpdateTableCommand({ DatabaseName, TableInput, SkipArchive: true }));
    digests.delete(table.Name);
  });
  const dropped = [...digests].flatMap(([name, digest]) => (digest === undefined ? [] : [name]));
  await mapLimited(dropped, TABLES_AT_ONCE, (Name) => glue.send(new DeleteTableCommand({ DatabaseName, Name })));
}

/** Makes the workgroup hold these saved queries, and no others of ours. The database has the workgroup's name. */
export async function reconcileQueries(
  athena: AthenaClient,
  WorkGroup: string,
  queries: ReturnType<typeof savedQueries>,
  pause = (): Promise<void> => sleep(QUERY_CALL_MS),
): Promise<void> {
  const stored: NamedQuery[] = [];
  for await (const { NamedQueryIds } of paginateListNamedQueries({ client: athena, pageSize: 50 }, { WorkGroup })) {
    if (!NamedQueryIds?.length) continue;
    const { NamedQueries = [] } = await athena.send(new BatchGetNamedQueryCommand({ NamedQueryIds }));
    stored.push(...NamedQueries.filter(({ Description }) => Description?.endsWith(QUERY_MARK)));
    await pause();
  }
  const unwanted = new Set(stored);
  for (const { name, description, sql } of queries) {
    const wanted = { Name: name, Description: description + QUERY_MARK, QueryString: sql };
    const found = stored.find(({ Name }) => Name === name);
    if (found) unwanted.delete(found);
    if (found?.QueryString === sql && found.Description === wanted.Description) continue;
    if (found) await athena.send(new UpdateNamedQueryCommand({ ...wanted, NamedQueryId: found.NamedQueryId }));
    else await athena.send(new CreateNamedQueryCommand({ ...wanted, WorkGroup, Database: WorkGroup }));
    await pause();
  }
  for (const { NamedQueryId } of unwanted) {
    await athena.send(new DeleteNamedQueryCommand({ NamedQueryId }));
    await pause();
  }
}
