import { mediaTypeOf } from './media-type.ts';

const HTML_START = /<(?:!doctype html|html|head|meta|title|body|script|style|iframe|table|div|font|h1|a|b|br|p)[\s>]/i;

/** Whether a body is HTML or XML: by its media type, or by how it begins if the type says nothing. */
export function markupOf(contentType: string | undefined, body: Uint8Array): 'html' | 'xml' | undefined {
  const type = mediaTypeOf(contentType).essence;
  if (type === 'text/html' || type === 'application/xhtml+xml') return 'html';
  if (/[/+]xml$/.test(type)) return 'xml';
  const start = Buffer.from(body.subarray(0, 512)).toString().trimStart();
  if (start.startsWith('<?xml') && !/<(?:!doctype )?html[\s>]/i.test(start)) return 'xml';
  return !type && start.startsWith('<') && HTML_START.test(start) ? 'html' : undefined;
}
