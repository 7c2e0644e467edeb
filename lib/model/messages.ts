import type { Json } from '../base/json.ts';
import type { StoredFile } from './files/file.ts';
import { assertReadable, FORMATS } from './formats.ts';
import type { ChunkJob, Job, PageJob, PageToRemember, Report, SeedJob, Step } from './jobs.ts';
import type { Request } from './request/request.ts';

export type StageName = 'fetch' | 'render' | 'parse' | 'pipeline';
/** A stage's queue. Each has a solo queue beside it, whose messages are handled one at a time. */
export type StageQueue = 'requests' | 'renders' | 'responses' | 'items';
export type QueueName = StageQueue | `${StageQueue}-solo`;

/** For the fetch stage, or the render stage. */
export interface RequestMessage {
  readonly type: 'request';
  readonly crawl: string;
  readonly job: PageJob;
  /** Set as the fetch stage hands it to the render stage. */
  readonly needsBrowser?: true;
}

/** For the fetch stage: a host that has parked requests may be free. One with no `alarm` was sent out of turn. */
export interface WakeMessage {
  readonly type: 'wake';
  readonly crawl: string;
  readonly host: string;
  /** More slow hosts that one batch served together, and its name if it was the one that gathers such hosts. */
  readonly others?: readonly string[];
  readonly gatherer?: string;
  readonly alarm?: { readonly token: string; readonly at: number };
}

/** Bytes, or where they are: a file in the store, or a part of one. Stages pass it on, and `readBody` gets the bytes. */
export type Body =
  | Uint8Array
  | {
      readonly key: string;
      readonly range?: ByteRange;
      /** Set if those bytes are gzipped, as a WARC record is: the part of what they hold. */
      readonly unzipped?: ByteRange;
    };

export interface ByteRange {
  readonly offset: number;
  readonly length: number;
}

export interface DownloadedPage {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Body;
  /** Set for a download, whose body is this file and not in the message. */
  readonly file?: StoredFile;
}

/** For the parse stage: a page, a request that replaces this one, or only the report of why there is neither. */
export interface ResponseMessage {
  readonly type: 'response';
  readonly crawl: string;
  readonly job: PageJob;
  readonly report: Report;
  readonly page?: DownloadedPage;
  readonly replacement?: Request;
  /** The request as the callback is to see it, if downloader middleware changed that. */
  readonly request?: Request;
  /** Files that were stored while the page was fetched, for the table `files`. */
  readonly files?: readonly StoredFile[];
  /** Set if the page seemed unchanged and its requests are sent: the rest of what it gave, and how often that has waited. */
  readonly held?: Pick<Scraped, 'note' | 'unclaimed'> & { readonly trace?: Trace; readonly waits: number };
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
  /** Set if it stands for many items: a gzipped file of this size in the store, whose digest is `data`. */
  readonly partBytes?: number;
}

/** All that one response gives. */
export interface Scraped {
  readonly children: readonly PageJob[];
  readonly items: readonly PackedItem[];
  readonly report: Report;
  readonly note?: PageToRemember;
  /** The page is unchanged only if other pages make these claims, which it lost before. */
  readonly unclaimed?: readonly Step[];
  readonly files?: readonly StoredFile[];
}

/** What ties a page's stored lines to those of other crawls. */
export interface Trace {
  /** The page's lasting id, where the job's is new in each crawl. */
  readonly page?: string;
  /** The id under which it is remembered. */
  readonly memory?: string;
  /** If its items were held back as unchanged: when they were fetched, or 0 if none was stored. */
  readonly storedAt?: number;
  /** With RECORD_LINKS, the ids of the requests that it gave. */
  readonly links?: readonly string[];
}

/** For the pipeline stage: all that one job leaves behind. */
export interface ItemsMessage {
  /** `parts` if any of its items is a part. A version that would misread those leaves it on its queue. */
  readonly type: 'items' | 'parts';
  readonly crawl: string;
  readonly job: Job;
  readonly report: Report;
  readonly items: readonly PackedItem[];
  /** What to remember of the page once the items are stored. */
  readonly note?: PageToRemember;
  /** Files that are in the store, and have yet to be listed. */
  readonly files?: readonly StoredFile[];
  readonly trace?: Trace;
}

export type Message = (RequestMessage | WakeMessage | ResponseMessage | ExpandMessage | ItemsMessage) & {
  /** Times that it met an error that its worker survived. */
  readonly setbacks?: number;
};

/** The bytes of the page that a message carries itself, if it does. */
export function inlineBytes(message: Message): Uint8Array | undefined {
  return message.type === 'response' && message.page?.body instanceof Uint8Array ? message.page.body : undefined;
}

/** About the bytes that handling a message keeps in memory, given the length of its JSON. */
export function weightOf(message: Message, jsonLength: number): number {
  const parts = message.type === 'parts' ? message.items.reduce((sum, { partBytes = 0 }) => sum + partBytes, 0) : 0;
  return jsonLength + parts + (inlineBytes(message)?.length ?? 0);
}

export function withPageBody(message: Message, body: Body | string): Message {
  return { ...message, page: { ...(message as ResponseMessage).page, body } } as Message;
}

export function encodeMessage(message: Message): string {
  const bytes = inlineBytes(message);
  const base64 = bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('base64');
  return JSON.stringify({
    format: FORMATS.message,
    ...(base64 === undefined ? message : withPageBody(message, base64)),
  });
}

export function decodeMessage(text: string): Message {
  const { format, ...message } = JSON.parse(text) as { format?: unknown; page?: { body: unknown } };
  assertReadable('message', format, 'This message');
  const body = message.page?.body;
  return typeof body === 'string'
    ? withPageBody(message as Message, Buffer.from(body, 'base64'))
    : (message as Message);
}
