import { isUtf8 } from 'node:buffer';
import { getBOMEncoding, legacyHookDecode, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { detached } from '../../base/collections.ts';
import { guessEncoding } from './guess-encoding.ts';
import { mediaTypeOf } from './media-type.ts';
import { markupOf } from './sniff.ts';
import sniff from 'html-encoding-sniffer';

/** Most pages declare their encoding where the standard asks, but browsers obey a `meta` at any point of a long head. */
const PRESCAN_BYTES = 1024;
const HEAD_BYTES = 1024 * 1024;
const XML_DECLARATION = /^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']+)/;
const META_OR_DECOY = /<!--[^]*?(?:-->|$)|<(script|style|title|textarea)\b[^]*?(?:<\/\1|$)|(<meta[\s/][^<>]*>)/gi;

const latin1 = ({ buffer, byteOffset, length }: Uint8Array, from = 0): string =>
  Buffer.from(buffer, byteOffset, length).toString('latin1', from);

/** A site's pages mostly declare it in the same words. */
let last = { meta: '', encoding: '' };

function declaredInMeta(head: Uint8Array): string | undefined {
  const text = latin1(head);
  for (const [, , meta = ''] of /charset/i.test(text) ? text.matchAll(META_OR_DECOY) : []) {
    if (!/charset/i.test(meta)) continue;
    if (meta !== last.meta)
      last = { meta: detached(meta), encoding: sniff(Buffer.from(meta, 'latin1'), { defaultEncoding: '' }) };
    if (last.encoding) return last.encoding.toLowerCase();
  }
  return undefined;
}

function declaredInXml(head: Uint8Array): string | undefined {
  const text = latin1(head);
  if (text.startsWith('<\0?\0x\0')) return 'utf-16le';
  if (text.startsWith('\0<\0?\0x')) return 'utf-16be';
  const encoding = normalizeEncoding(XML_DECLARATION.exec(text)?.[1] ?? '');
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  return encoding && !encoding.startsWith('utf-16') ? encoding : undefined;
}

function encodingOfContent(body: Uint8Array, contentType: string | undefined): string {
  const start = body.subarray(0, PRESCAN_BYTES);
  const type = mediaTypeOf(contentType).essence;
  const markup = markupOf(contentType, body);
  const inMeta =
    markup === 'html' && !type.endsWith('xml')
      ? (declaredInMeta(start) ?? declaredInMeta(body.subarray(0, HEAD_BYTES)))
      : undefined;
  const declared = inMeta ?? declaredInXml(start);
  if (declared) return declared;
  // JSON is UTF-8 by definition, and other types are no text at all.
  const isText = markup !== undefined || type === '' || (type.startsWith('text/') && !type.endsWith('json'));
  return isText && !isUtf8(body) ? guessEncoding(body) : 'utf-8';
}

/**
 * The WHATWG name of a body's encoding, in lower case. A byte order mark wins, then the header, a `meta` element and an
 * XML declaration. With none it is UTF-8, or a guess if it is text and cannot be that.
 */
export function encodingOf(body: Uint8Array, contentType: string | undefined): string {
  return (
    getBOMEncoding(body) ??
    normalizeEncoding(mediaTypeOf(contentType).charset ?? '') ??
    encodingOfContent(body, contentType)
  );
}

/** The text of a body in an encoding that `encodingOf` gave. */
export function decodeAs(body: Uint8Array, encoding: string): string {
  return legacyHookDecode(body, encoding);
}

/** The text of a body, and its encoding. */
export function decodeBody(body: Uint8Array, contentType: string | undefined): { text: string; encoding: string } {
  const encoding = encodingOf(body, contentType);
  return { text: decodeAs(body, encoding), encoding };
}

/** In the others, a byte below 128 may be part of another character. */
const KEEPS_ASCII = /^(?:utf-8|windows-|iso-8859-|koi8-|ibm866|macintosh|x-mac-|x-user-)/;

/** A body as a string in which ASCII can be searched for, and a function that gives the text of any part of that. */
export function undecoded(body: Uint8Array, encoding: string): [string, (part: string) => string] | undefined {
  if (!KEEPS_ASCII.test(encoding)) return undefined;
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  const decode = (part: string): string =>
    /[\x80-\xff]/.test(part)
      ? (decoder ??= new TextDecoder(encoding, { ignoreBOM: true })).decode(Buffer.from(part, 'latin1'))
      : part;
  return [latin1(body, getBOMEncoding(body) ? 3 : 0), decode];
}

/** The encoding of the queries and forms of a page in this one. */
export function outputEncoding(label = 'utf-8'): string {
  const encoding = normalizeEncoding(label);
  return !encoding || encoding === 'replacement' || encoding.startsWith('utf-16') ? 'utf-8' : encoding;
}
