import { mediaTypeOf } from '../../model/web/media-type.ts';
import { isPdf, markupOf } from '../../model/web/sniff.ts';
import { hasExtension } from '../../content/links/extensions.ts';

/** The kinds of file that have content. */
export type Format = 'html' | 'pdf' | 'office' | 'markdown' | 'text';

const hasOfficeName = hasExtension(['docx', 'pptx', 'xlsx']);
const hasMarkdownName = hasExtension(['md', 'markdown']);
export const hasTextName = hasExtension(['md', 'markdown', 'txt', 'text', 'rst']);
export const hasDocumentName = hasExtension(['pdf', 'docx', 'pptx', 'xlsx', 'md', 'markdown', 'txt']);

const MAIN_PARTS = ['word/document', 'ppt/presentation.xml', 'xl/workbook.xml'];
/** Enough of a ZIP file's end to hold its list of names. */
const LIST_BYTES = 1024 * 1024;

function isOffice(url: string, type: string, bytes: Buffer): boolean {
  const isNamed = hasOfficeName(url) || type.includes('officedocument');
  // One with a password is a compound file, and no ZIP.
  if (bytes.toString('hex', 0, 4) === 'd0cf11e0') return isNamed;
  if (bytes.toString('latin1', 0, 4) !== 'PK\x03\x04') return false;
  const list = bytes.subarray(-LIST_BYTES);
  return isNamed || (list.includes('[Content_Types].xml') && MAIN_PARTS.some((name) => list.includes(name)));
}

/** Servers send files under any type, and error pages under a file's name, so the bytes come first. */
export function formatOf(url: string, contentType: string | undefined, body: Uint8Array): Format | undefined {
  if (isPdf(contentType, body)) return 'pdf';
  const { essence } = mediaTypeOf(contentType);
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  if (isOffice(url, essence, bytes)) return 'office';
  if (markupOf(contentType, body) === 'html') return 'html';
  if (bytes.subarray(0, 512).includes(0) && !/^(?:fffe|feff)/.test(bytes.toString('hex', 0, 2))) return undefined;
  const isUntold = ['', 'application/octet-stream', 'binary/octet-stream'].includes(essence);
  if (/^text\/(?:x-)?markdown$/.test(essence) || (hasMarkdownName(url) && (isUntold || essence === 'text/plain')))
    return 'markdown';
  if (essence === 'text/plain' || (isUntold && hasTextName(url))) return 'text';
  return essence === '' ? 'html' : undefined;
}
