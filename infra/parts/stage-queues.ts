import { Duration } from 'aws-cdk-lib';
import { type IQueue, Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';

/** With the waits between them, most of an hour. A page fails long before, so only a fault of the stack's gets this far. */
const MAX_RECEIVES = 10;
/** A dead letter keeps its first enqueue time, so its queue must keep messages for longer than the source does. */
const RETENTION = Duration.days(12);
export const DEAD_LETTER_RETENTION = Duration.days(14);

/** The queues that feed one function, and the dead-letter queue that they share. */
export class StageQueues extends Construct {
  readonly deadLetters: IQueue;
  readonly #visibilityTimeout: Duration;

  constructor(scope: Construct, id: string, visibility: Duration) {
    super(scope, id);
    this.#visibilityTimeout = visibility;
    this.deadLetters = new Queue(this, 'DeadLetters', {
      retentionPeriod: DEAD_LETTER_RETENTION,
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
    });
  }

  add(id: string, visibilityTimeout = this.#visibilityTimeout): IQueue {
    return new Queue(this, id, {
      visibilityTimeout,
      retentionPeriod: RETENTION,
      encryption: QueueEncryption.SQS_MANAGED,
      enforceSSL: true,
      deadLetterQueue: { queue: this.deadLetters, maxReceiveCount: MAX_RECEIVES },
    });
  }
}
