import { mediaTypeOf } from './media-type.ts';

const HTML_START = /<(?:!doctype html|html|head|meta|title|body|script|style|iframe|table|div|font|h1|a|b|br|p)[\s>]/i;
const PROLOG_PART =
  /\s+|\xef\xbb\xbf|<\?[^>]*>|<!--[^]*?-->|<!DOCTYPE[^>[]*\[(?:(?!<!DOCTYPE)[^\]])*\]\s*>|<!(?!--)[^>]*>/y;
const USUAL_START_BYTES = 1024;
/** Room for a licence in a comment. */
const MAX_START_BYTES = 256 * 1024;

/** The space, comments and declarations with which markup begins, and what follows them. */
function startOf(body: Uint8Array, size = USUAL_START_BYTES): { prolog: string; rest: string } {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length).toString('latin1', 0, size);
  // Markup in UTF-16 is ASCII between zeros.
  const text = /^(?:\xff\xfe|\xfe\xff)/.test(bytes) ? bytes.slice(2).replaceAll('\0', '') : bytes;
  let end = 0;
  for (PROLOG_PART.lastIndex = 0; PROLOG_PART.test(text);) end = PROLOG_PART.lastIndex;
  const rest = text.slice(end, end + 512);
  const isCut = rest.length < 512 || /^<[!?]/.test(rest);
  if (isCut && size < Math.min(body.length, MAX_START_BYTES)) return startOf(body, size * 16);
  return {
    prolog: text
      .slice(0, end)
      .replace(/^(?:\s|\xef\xbb\xbf){1,1000}/, '')
      .trimStart(),
    rest,
  };
}

/** Whether a media type is one of XML's. XHTML's own is not, as it is read as HTML. */
export function isXmlType(contentType: string | undefined): boolean {
  const type = mediaTypeOf(contentType).essence;
  return /[/+]xml$/.test(type) && type !== 'application/xhtml+xml';
}

/** Whether a body of this media type could be HTML. */
export function mayBeHtml(contentType: string | undefined): boolean {
  return ['', 'text/html', 'application/xhtml+xml', 'application/xml', 'text/xml'].includes(
    mediaTypeOf(contentType).essence,
  );
}

/** Whether a body is HTML or XML: by its media type, or by how it begins if the type leaves that open. XHTML is HTML. */
export function markupOf(contentType: string | undefined, body: Uint8Array): 'html' | 'xml' | undefined {
  const type = mediaTypeOf(contentType).essence;
  if (type === 'text/html' || type === 'application/xhtml+xml') return 'html';
  const { prolog, rest } = startOf(body);
  const isHtmlRoot = /^<html[\s>]/i.test(rest);
  if (isXmlType(contentType)) return isHtmlRoot && mayBeHtml(contentType) ? 'html' : 'xml';
  const hasHtmlDoctype = /<!doctype html[\s>]/i.test(prolog);
  if (prolog.startsWith('<?xml') && !isHtmlRoot && !hasHtmlDoctype) return 'xml';
  if (type) return undefined;
  return hasHtmlDoctype || prolog.startsWith('<!--') || (rest.startsWith('<') && HTML_START.test(rest))
    ? 'html'
    : undefined;
}

/** Whether a body is a PDF. Servers send PDFs under any type, and error pages under a PDF's, so the bytes come first. */
export function isPdf(contentType: string | undefined, body: Uint8Array): boolean {
  const start = Buffer.from(body.subarray(0, 1024)).toString('latin1');
  if (start.trimStart().startsWith('%PDF-')) return true;
  return mediaTypeOf(contentType).essence === 'application/pdf' && (start.includes('%PDF-') || !HTML_START.test(start));
}
