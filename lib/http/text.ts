import { legacyHookDecode } from '@exodus/bytes/encoding.js';

/** The text of a body, and the encoding that it was read in. */
export function decodeBody(body: Uint8Array, contentType: string | undefined): { text: string; encoding: string } {
  const encoding = /charset="?([\w-]+)/i.exec(contentType ?? '')?.[1] ?? 'utf-8';
  return { text: legacyHookDecode(body, encoding), encoding };
}
