import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import type { FinishEvent } from '../../../model/crawl.ts';
import { CLIENT_OPTIONS } from '../client.ts';
import { FINISH_EVENT } from '../config.ts';

/** Puts a finish on the default event bus. If this throws, the next sweep tries again. */
export async function publishFinish(crawler: string, event: FinishEvent): Promise<void> {
  const { source: Source, detailType: DetailType } = FINISH_EVENT;
  const command = new PutEventsCommand({
    Entries: [{ Source, DetailType, Detail: JSON.stringify({ ...event, crawler }) }],
  });
  const { Entries: [entry] = [] } = await new EventBridgeClient(CLIENT_OPTIONS).send(command);
  if (entry?.ErrorCode) throw new Error(`EventBridge refused the event: ${entry.ErrorCode}: ${entry.ErrorMessage}`);
}

export async function publishAlert(TopicArn: string, Subject: string, Message: string): Promise<void> {
  await new SNSClient(CLIENT_OPTIONS).send(new PublishCommand({ TopicArn, Subject, Message }));
}
