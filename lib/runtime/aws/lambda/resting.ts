import { GetEventSourceMappingCommand, LambdaClient, UpdateEventSourceMappingCommand } from '@aws-sdk/client-lambda';
import { allFinished } from '../../../base/concurrency.ts';
import { CLIENT_OPTIONS } from '../client.ts';
import { RESTING_VARIABLE } from '../config.ts';

/** A mapping that was switched on stays on for this long, so that a busy stack's are not switched with every crawl. */
const AWAKE_MS = 3_600_000;

/**
 * Lambda's polls of an empty queue are most of an idle stack's bill. So the mappings of queues that only a crash fills
 * are off while no crawl is open. The sweep has them on again well before a dead worker's batch comes back.
 */
export async function restMappings(isIdle: boolean): Promise<void> {
  const client = new LambdaClient(CLIENT_OPTIONS);
  const ids = process.env[RESTING_VARIABLE]?.split(',') ?? [];
  await allFinished(
    ids.map(async (UUID) => {
      const { State, LastModified } = await client.send(new GetEventSourceMappingCommand({ UUID }));
      // In any other state a change is under way, and Lambda would refuse another.
      const mustChange = isIdle
        ? State === 'Enabled' && Date.now() - Number(LastModified) > AWAKE_MS
        : State === 'Disabled';
      if (mustChange) await client.send(new UpdateEventSourceMappingCommand({ UUID, Enabled: !isIdle }));
    }),
  );
}
