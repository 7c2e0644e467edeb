import type { Json } from '../base/json.ts';
import type { MemoryNote } from '../memory/memory.ts';
import type { Request } from '../spider/request.ts';
import type { ChunkJob, Job, PageJob, Report, SeedJob } from './jobs.ts';

/** The version of messages, ledger entries and stored rows that this code writes. */
export const FORMAT = 1;

/** A stage's queue. Each has a twin, from which messages are handled one at a time. */
export type StageQueue = 'requests' | 'responses' | 'items';
export type QueueName = StageQueue | `${StageQueue}-solo`;

/** For the fetch stage. */
export interface RequestMessage {
  readonly type: 'request';
  readonly crawl: string;
  readonly job: PageJob;
}

/** For the fetch stage: a host that has parked requests may be free. One with no `alarm` was sent out of turn. */
export interface WakeMessage {
  readonly type: 'wake';
  readonly crawl: string;
  readonly host: string;
  readonly alarm?: { readonly token: string; readonly at: number };
}

export interface Page {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Uint8Array;
}

/** For the parse stage: a page, a request that replaces this one, or only the report of why there is neither. */
export interface ResponseMessage {
  readonly type: 'response';
  readonly crawl: string;
  readonly job: PageJob;
  readonly report: Report;
  readonly page?: Page;
  readonly replacement?: Request;
}

/** For the parse stage: a job that has children but nothing to download. */
export interface ExpandMessage {
  readonly type: 'expand';
  readonly crawl: string;
  readonly job: SeedJob | ChunkJob;
}

/** An item as it crosses a queue. `invalid` says why it could not cross whole. */
export interface PackedItem {
  readonly table: string;
  readonly data: Json;
  readonly invalid?: string;
}

/** All that one response gives. */
export interface Scraped {
  readonly children: readonly PageJob[];
  readonly items: readonly PackedItem[];
  readonly report: Report;
  readonly note?: MemoryNote;
}

/** For the pipeline stage: all that one job leaves behind. */
export interface ItemsMessage {
  readonly type: 'items';
  readonly crawl: string;
  readonly job: Job;
  readonly report: Report;
  readonly items: readonly PackedItem[];
  /** What to remember of the page once the items are stored. */
  readonly note?: MemoryNote;
}

export type Message = (RequestMessage | WakeMessage | ResponseMessage | ExpandMessage | ItemsMessage) & {
  /** Times that it was handled alone, and met an error that its worker survived. */
  readonly setbacks?: number;
};

export function encodeMessage(message: Message): string {
  if (message.type !== 'response' || !message.page) return JSON.stringify({ format: FORMAT, ...message });
  const { buffer, byteOffset, byteLength } = message.page.body;
  const body = Buffer.from(buffer, byteOffset, byteLength).toString('base64');
  return JSON.stringify({ format: FORMAT, ...message, page: { ...message.page, body } });
}

export function decodeMessage(text: string): Message {
  const { format, ...fields } = JSON.parse(text) as { format?: unknown };
  if (format !== FORMAT) {
    throw new Error(
      `This message has format ${JSON.stringify(format)}, and this version of Dragline reads format ${FORMAT}.`,
    );
  }
  const message = fields as Message;
  if (message.type !== 'response' || !message.page) return message;
  return { ...message, page: { ...message.page, body: Buffer.from(message.page.body as unknown as string, 'base64') } };
}
