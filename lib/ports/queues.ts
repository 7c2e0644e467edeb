import type { Message, QueueName } from '../protocol/messages.ts';

/** SQS's longest delay. A longer one is cut to it. */
export const MAX_DELAY_MS = 900_000;

export interface Outgoing {
  readonly message: Message;
  readonly delayMs?: number;
}

/** Delivery is at least once, in no order. */
export interface Queues {
  /** Takes any number of messages of any size. If it throws, some may have been sent. */
  send(queue: QueueName, messages: readonly Outgoing[]): Promise<void>;
  /** Whether any message is waiting for a worker, as when a stage is overloaded or switched off. */
  backlogged(): Promise<boolean>;
}

export interface Delivery {
  readonly id: string;
  /** 1 the first time that a message is received. */
  readonly receives: number;
  readonly message: Message;
}
