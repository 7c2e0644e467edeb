import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { FinishEvent } from '../../../model/crawl.ts';
import { CLIENT_OPTIONS } from '../client.ts';
import { FINISH_EVENT } from '../config.ts';

/** Puts a finish on the default event bus. If this throws, the next sweep tries again. */
export async function publishFinish(crawler: string, event: FinishEvent): Promise<void> {
  const client = new EventBridgeClient(CLIENT_OPTIONS);
  const { source: Source, detailType: DetailType } = FINISH_EVENT;
  const command = new PutEventsCommand({
    Entries: [{ Source, DetailType, Detail: JSON.stringify({ ...event, crawler }) }],
  });
  const { Entries: [entry] = [] } = await client.send(command).finally(() => client.destroy());
  if (entry?.ErrorCode) throw new Error(`EventBridge refused the event: ${entry.ErrorCode}: ${entry.ErrorMessage}`);
}
