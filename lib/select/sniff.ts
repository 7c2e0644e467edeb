const HTML_START = /<(?:!doctype html|html|head|title|body|script|style|table|div|h1|a|p)[\s>]/i;

/** Whether a body is HTML or XML: by its media type, or by how it begins if the type says nothing. */
export function markupOf(contentType: string | undefined, body: Uint8Array): 'html' | 'xml' | undefined {
  const type = contentType?.split(/[;,]/, 1)[0]!.trim().toLowerCase() ?? '';
  if (type === 'text/html' || type === 'application/xhtml+xml') return 'html';
  if (/[/+]xml$/.test(type)) return 'xml';
  const start = Buffer.from(body.subarray(0, 512)).toString().trimStart();
  if (start.startsWith('<?xml') && !/<(?:!doctype )?html[\s>]/i.test(start)) return 'xml';
  return !type.includes('/') && start.startsWith('<') && HTML_START.test(start) ? 'html' : undefined;
}
