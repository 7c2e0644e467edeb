import { randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { decodeMessage, encodeMessage, inlineBytes, type Message, withPageBody } from '../../model/messages.ts';
import type { Store } from '../../ports/store.ts';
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
const LARGE_BYTES = 4_000_000;

/** SQS refuses these two characters, the only illegal ones that `JSON.stringify` leaves as they are. */
export function escapeForSqs(json: string): string {
  return json.replace(/[\ufffe\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}

function toFrame(json: string, bytes: Uint8Array): Buffer {
  const line = Buffer.from(`${json}\n`);
  if (bytes.length <= LARGE_BYTES) return gzipSync(Buffer.concat([line, bytes]));
  // Two gzip members read as one, which spares a large page a copy. It goes to the store, where its size costs nothing.
  return Buffer.concat([gzipSync(line), gzipSync(bytes, { level: 1 })]);
}

/** A crash after the put and before the send leaves a file that nothing names, which expires. */
export async function toBody(store: Store, message: Message): Promise<string> {
  const bytes = inlineBytes(message);
  const json = encodeMessage(bytes ? withPageBody(message, NO_BYTES) : message);
  if (!bytes && Buffer.byteLength(json) <= MAX_PLAIN_BYTES) return escapeForSqs(json);
  const frame = toFrame(json, bytes ?? NO_BYTES);
  if (frame.length <= MAX_INLINE_FRAME_BYTES) return GZIP_MARK + frame.toString('base64');
  const key = SPILL_PREFIX + randomUUID();
  await store.put(key, frame);
  return key;
}

/** A message's JSON, or its frame. */
export type Content = string | Uint8Array;

export async function contentOf(store: Store, body: string): Promise<Content> {
  if (body.startsWith(GZIP_MARK)) return Buffer.from(body.slice(GZIP_MARK.length), 'base64');
  if (!body.startsWith(SPILL_PREFIX)) return body;
  const frame = await store.get(body);
  if (!frame) throw new Error(`The message's content, ${body}, is no longer in the bucket.`);
  return frame;
}

export function fromContent(content: Content): { message: Message; jsonLength: number } {
  if (typeof content === 'string') return { message: decodeMessage(content), jsonLength: content.length };
  const bytes = gunzipSync(content);
  const end = bytes.indexOf(LINE_FEED);
  const message = decodeMessage(bytes.toString('utf8', 0, end));
  return { message: inlineBytes(message) ? withPageBody(message, bytes.subarray(end + 1)) : message, jsonLength: end };
}
