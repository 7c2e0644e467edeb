import type { Message, QueueName } from '../model/messages.ts';

/** SQS's longest delay. A longer one is cut to it. */
export const MAX_DELAY_MS = 900_000;

export interface Outgoing {
  readonly message: Message;
  readonly delayMs?: number;
  /** Its job was claimed just now, so no other worker can have it. */
  readonly isNew?: boolean;
  /** For whoever sends it: to be called once it is sent, or cannot be. Until then its page holds back other downloads. */
  readonly release?: () => void;
}

/** Delivery is at least once, in no order. */
export interface Queues {
  /** Delays are rounded up to a multiple of this. */
  readonly delayStepMs: number;
  /** Set where items wait for a batch: the most requests of a crawl whose items do not. A slow crawl's wait longer. */
  readonly tinyCrawl?: number;
  /**
   * Takes any number of messages of any size. It ends once they are safe, which an adapter may achieve by running
   * their stage. If it throws, some may have been sent.
   */
  send(queue: QueueName, messages: readonly Outgoing[]): Promise<void>;
  /** Whether any message is waiting for a worker, as when a stage is overloaded or switched off. */
  backlogged(): Promise<boolean>;
  /** Has the sweep visit a crawl ahead of its schedule. Absent where there is no schedule to wait for. */
  sweepSoon?(crawl: string, delayMs: number): Promise<void>;
}

export interface Delivery {
  readonly id: string;
  /** 1 the first time that a message is received. */
  readonly receives: number;
  readonly message: Message;
}
