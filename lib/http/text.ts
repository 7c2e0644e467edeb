import { isomorphicDecode, legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import sniff from 'html-encoding-sniffer';

/** How far into a page its encoding may be declared. */
const HEAD_BYTES = 64 * 1024;
const XML_DECLARATION = /^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']+)/;
const META_OR_DECOY = /<!--[^]*?(?:-->|$)|<(script|style|title|textarea)\b[^]*?(?:<\/\1|$)|(<meta[\s/][^<>]*>)/gi;

/** The sniffer reads 1,024 bytes, but a browser also obeys a `meta` that comes later, and an XML declaration. */
function declaredInHead(body: Uint8Array, isHtml: boolean): string | undefined {
  const head = isomorphicDecode(body.subarray(0, isHtml ? HEAD_BYTES : 1024));
  for (const [, , meta] of isHtml && /charset/i.test(head) ? head.matchAll(META_OR_DECOY) : []) {
    const encoding = meta && sniff(Buffer.from(meta, 'latin1'), { defaultEncoding: '' });
    if (encoding) return encoding;
  }
  const encoding = normalizeEncoding(XML_DECLARATION.exec(head)?.[1] ?? '');
  // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
  return encoding && !encoding.startsWith('utf-16') ? encoding : undefined;
}

/**
 * The text of a body, and the WHATWG name of its encoding, in lower case.
 * A byte order mark wins, then the header, a `meta` element and an XML declaration. With none, it is UTF-8.
 */
export function decodeBody(body: Uint8Array, contentType: string | undefined): { text: string; encoding: string } {
  const isHtml = !contentType || /html/i.test(contentType);
  const label = /charset\s*=\s*["']?([^\s"';,]+)/i.exec(contentType ?? '')?.[1];
  const sniffed = sniff(body, { xml: !isHtml, transportLayerEncodingLabel: label, defaultEncoding: '' });
  const encoding = (sniffed || (declaredInHead(body, isHtml) ?? 'utf-8')).toLowerCase();
  return { text: legacyHookDecode(body, encoding), encoding };
}

/** The encoding of the queries and forms of a page in this one. */
export function outputEncoding(label = 'utf-8'): string {
  const encoding = normalizeEncoding(label);
  return !encoding || encoding === 'replacement' || encoding.startsWith('utf-16') ? 'utf-8' : encoding;
}
