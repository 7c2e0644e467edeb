import { AthenaClient } from '@aws-sdk/client-athena';
import { GlueClient } from '@aws-sdk/client-glue';
import { toError } from '../lib/base/errors.ts';
import { within, systemClock } from '../lib/ports/clock.ts';
import { glueTables, savedQueries } from '../lib/results/sql/glue.ts';
import type { Table } from '../lib/results/tables/tables.ts';
import { reconcileQueries, reconcileTables } from '../lib/runtime/aws/catalog/reconcile.ts';
import { CLIENT_OPTIONS, thawSockets } from '../lib/runtime/aws/client.ts';
import type { LambdaContext } from '../lib/runtime/aws/lambda/invocation.ts';

/** CloudFormation's call. EventBridge's, at the end of an update, has none of these. */
interface CatalogEvent {
  readonly RequestType?: 'Create' | 'Update' | 'Delete';
  readonly ResponseURL?: string;
  readonly StackId?: string;
  readonly RequestId?: string;
  readonly LogicalResourceId?: string;
}

/** Time to answer. CloudFormation would wait an hour for a function that was killed. */
const ANSWER_MS = 10_000;

/** Puts tables and saved queries that are too many for a template in their database and workgroup. */
export function createHandler(
  tables: readonly Table[],
): (event: CatalogEvent, context: LambdaContext) => Promise<void> {
  const reconcile = async (): Promise<void> => {
    const [database, location] = [process.env.DATABASE!, process.env.LOCATION!];
    thawSockets(Infinity);
    const options = { ...CLIENT_OPTIONS, maxAttempts: 10 };
    await reconcileTables(new GlueClient(options), database, glueTables(tables, { database, location }));
    await reconcileQueries(new AthenaClient(options), database, savedQueries(tables));
  };
  return async ({ RequestType, ResponseURL, StackId, RequestId, LogicalResourceId }, context) => {
    if (ResponseURL === undefined) return reconcile();
    let outcome: object = { Status: 'SUCCESS' };
    try {
      const tooSlow = (): Error => new Error('There was no time to set every table and query.');
      // What it made goes with the database and the workgroup.
      if (RequestType !== 'Delete')
        await within(systemClock, context.getRemainingTimeInMillis() - ANSWER_MS, tooSlow, reconcile);
    } catch (error) {
      outcome = { Status: 'FAILED', Reason: toError(error).message.slice(0, 1000) };
    }
    const answer = { ...outcome, PhysicalResourceId: 'catalog', StackId, RequestId, LogicalResourceId };
    // As bytes, it gets no content type, which the URL's signature does not allow.
    const { ok, status } = await fetch(ResponseURL, { method: 'PUT', body: Buffer.from(JSON.stringify(answer)) });
    if (!ok) throw new Error(`CloudFormation refused the answer with ${status}.`);
  };
}
