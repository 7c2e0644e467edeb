import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { CLIENT_OPTIONS } from '../client.ts';

export async function publishAlert(TopicArn: string, Subject: string, Message: string): Promise<void> {
  const client = new SNSClient(CLIENT_OPTIONS);
  await client.send(new PublishCommand({ TopicArn, Subject, Message })).finally(() => client.destroy());
}
