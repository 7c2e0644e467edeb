import { randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Store } from '../ports/store.ts';
import { decodeMessage, encodeMessage, type Message } from '../protocol/messages.ts';
import { SPILL_PREFIX } from './config.ts';

// A body is a message's JSON; or `gzip:` and a frame in base64; or `spill/…`, the key of a frame in the store.
// A frame is the JSON, a line break and the page's bytes, gzipped. Bytes gzip far better than their base64 would.
const GZIP_MARK = 'gzip:';
const LINE_FEED = 10;
const NO_BYTES = new Uint8Array();

/** Ten of these are still billed as one request, so compressing them saves nothing. */
const MAX_PLAIN_BYTES = 6000;
/** 400 KB in base64. Above it a put and a get cost less than the 64 KB requests of a send and a receive. */
const MAX_INLINE_FRAME_BYTES = 300_000;

/** SQS refuses these two characters, the only illegal ones that `JSON.stringify` leaves as they are. */
export function escapeForSqs(json: string): string {
  return json.replace(/[\ufffe\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}

function withPageBytes(message: Message, body: Uint8Array): Message {
  return message.type === 'response' && message.page ? { ...message, page: { ...message.page, body } } : message;
}

/** A crash after the put and before the send leaves a file that nothing names, which expires. */
export async function toBody(store: Store, message: Message): Promise<string> {
  const bytes = message.type === 'response' ? message.page?.body : undefined;
  const json = encodeMessage(withPageBytes(message, NO_BYTES));
  if (!bytes && Buffer.byteLength(json) <= MAX_PLAIN_BYTES) return escapeForSqs(json);
  const frame = gzipSync(Buffer.concat([Buffer.from(`${json}\n`), bytes ?? NO_BYTES]));
  if (frame.length <= MAX_INLINE_FRAME_BYTES) return GZIP_MARK + frame.toString('base64');
  const key = SPILL_PREFIX + randomUUID();
  await store.put(key, frame);
  return key;
}

function fromFrame(frame: Uint8Array): Message {
  const bytes = gunzipSync(frame);
  const end = bytes.indexOf(LINE_FEED);
  return withPageBytes(decodeMessage(bytes.toString('utf8', 0, end)), bytes.subarray(end + 1));
}

export async function fromBody(store: Store, body: string): Promise<Message> {
  if (body.startsWith(GZIP_MARK)) return fromFrame(Buffer.from(body.slice(GZIP_MARK.length), 'base64'));
  if (!body.startsWith(SPILL_PREFIX)) return decodeMessage(body);
  const frame = await store.get(body);
  if (!frame) throw new Error(`The message's content, ${body}, is no longer in the bucket.`);
  return fromFrame(frame);
}
