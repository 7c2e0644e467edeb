import { fromTrino, serveAthena } from '../../results/tables/athena-server.ts';
import { type Deployment, propertiesOf } from './deploy.ts';
import { trino } from './trino.ts';

/** Athena's API over Trino and a stack's own tables, until the test ends. `only` shortens its list of tables. */
export function athenaOver({ assembly }: Deployment, only?: string[]) {
  const tables = propertiesOf(assembly, 'AWS::Glue::Table')
    .map(({ TableInput }) => TableInput)
    .filter(({ Name }) => only?.includes(Name) ?? true);
  return serveAthena(async (sql, database) => fromTrino(await trino(database, sql)), { tables });
}
