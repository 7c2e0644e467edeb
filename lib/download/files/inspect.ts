import { imageSize } from 'image-size';
import { IgnoreRequest, RequestError } from '../../model/request/errors.ts';
import type { FileRules, StoredFile } from '../../model/files/file.ts';
import { extensionOf, nameInUrl } from '../../model/files/paths.ts';
import { isOfType, normalType, typeOfExtension } from '../../model/files/types.ts';
import { mediaTypeOf } from '../../model/web/media-type.ts';
import { isXmlType, markupOf } from '../../model/web/sniff.ts';
import { decodeBody } from '../../model/web/text.ts';

/** What a file's first bytes and its headers tell of it. */
export interface Traits extends Pick<StoredFile, 'contentType' | 'filename' | 'width' | 'height'> {
  /** The media types and extensions that it may pass for. */
  readonly kinds: readonly string[];
}

/** A photograph's size comes after its embedded thumbnails and colour profile. */
export const HEAD_BYTES = 1024 * 1024;
const MAX_FILENAME_LENGTH = 255;
/** A PDF's signature may come anywhere in this many bytes. */
const SIGNATURE_BYTES = 1024;
/** Unless a file is called a PDF, only text may come first: a ZIP or tar file shows the signature of a PDF inside it. */
const PDF_START = /^[\t-\r -\xff]*%PDF-/;
/** Types that `inspect` always recognises, so that bytes which it does not are not of them. */
const ALWAYS_SHOWN = /^(?:application\/pdf|image\/(?:png|gif|webp))$/;
const ZIPPED = /openxmlformats|opendocument|[/+]zip$/;
/** What error pages and APIs' refusals are sent as. */
const MESSAGE_TYPE = /^text\/html$|[/+](?:json|xml)$/;
const VAGUE_TYPE = /^$|octet-stream|download|binary/;

/** The name in a Content-Disposition header (RFC 6266), without any folders. */
function statedName(header = ''): string | undefined {
  const [, charset, escaped] = /filename\*\s*=\s*"?([\w-]*)'[^']*'([^;"]+)/i.exec(header) ?? [];
  const [, quoted, bare] = /filename\s*=\s*(?:"((?:[^"\\]|\\.)*)|([^;]+))/i.exec(header) ?? [];
  const name = escaped ?? quoted?.replace(/\\(["\\])/g, '$1') ?? bare;
  if (name === undefined) return undefined;
  const bytes = name.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  const { text } = decodeBody(Buffer.from(bytes, 'latin1'), `text/html; charset=${charset ?? ''}`);
  return text.split(/[/\\]/).at(-1)!.trim() || undefined;
}

function imageIn(head: Buffer): { type: string; width: number; height: number } | undefined {
  try {
    const { type = '', width, height } = imageSize(head);
    // Some formats have signatures so short that other files begin with them: a bitmap's is "BM".
    const known = type === 'bmp' && !head.subarray(0, 18).includes(0) ? undefined : typeOfExtension(type);
    return known ? { type: known, width: Math.round(width), height: Math.round(height) } : undefined;
  } catch {
    return undefined;
  }
}

/** Servers send documents as `application/octet-stream` and error pages as `application/pdf`, so the bytes come first. */
export function inspect(head: Buffer, url: string, headers: Readonly<Record<string, string>>): Traits {
  const stated = statedName(headers['content-disposition']);
  const filename = (stated ?? nameInUrl(url)).slice(0, MAX_FILENAME_LENGTH) || undefined;
  const start = head.toString('latin1', 0, SIGNATURE_BYTES);
  const claimed = mediaTypeOf(headers['content-type']).essence;
  // A comment at the start passes for HTML, unless the file is said or seen to be XML.
  const isXml =
    /^\W*<!--/.test(start) && (isXmlType(claimed) || /-->\s*<svg[\s>]/.test(start)) && !/<html[\s>]/i.test(start);
  if (!isXml && (markupOf(undefined, head) === 'html' || /^\W*<\?xml[^]*<html[\s>]/i.test(start)))
    return { contentType: 'text/html', filename, kinds: ['text/html'] };
  const extensions = [extensionOf(filename ?? ''), extensionOf(nameInUrl(url))];
  const { type, ...size } = imageIn(head) ?? { type: undefined };
  const isCalledPdf = (claimed === 'application/pdf' || extensions[0] === 'pdf') && !start.startsWith('PK');
  const isPdf = isCalledPdf ? start.includes('%PDF-') : PDF_START.test(start);
  const shown = type ?? (isPdf ? 'application/pdf' : undefined);
  // Other formats are built on these, as Illustrator's is on PDF and cameras' are on TIFF.
  const others = extensions.filter((extension) => extension && !typeOfExtension(extension));
  if (shown) return { contentType: shown, filename, ...size, kinds: [...new Set([shown, ...others])] };

  const isZip = start.startsWith('PK');
  const isMessage = MESSAGE_TYPE.test(claimed) && /^\W*?[<{[]/.test(start);
  const kinds = [claimed, ...(isMessage ? [] : extensions), isZip ? 'zip' : '']
    .map(normalType)
    .filter((kind) => !VAGUE_TYPE.test(kind) && !ALWAYS_SHOWN.test(kind) && (isZip || !ZIPPED.test(kind)))
    .filter((kind) => kind !== 'image/jpeg' || start.startsWith('\xff\xd8'));
  return { contentType: claimed || undefined, filename, kinds: [...new Set(kinds)] };
}

export function fileTooLarge(maxBytes: number): RequestError {
  return new RequestError('too large', `The file is larger than FILES_MAXSIZE or its maxBytes (${maxBytes} bytes).`);
}

/** Throws if the rules refuse a file. Its size may not be known yet. */
export function checkFile({ kinds, width, height, bytes }: Traits & { bytes?: number }, rules: FileRules): void {
  const { types, minBytes = 0, maxBytes, minWidth = 0, minHeight = 0 } = rules;
  if (types && !kinds.some((kind) => isOfType(kind, types))) {
    throw new IgnoreRequest('wrong type', `It is ${kinds[0] ?? 'of another type'}, not ${types.join(' or ')}.`);
  }
  if (width! < minWidth || height! < minHeight) {
    throw new IgnoreRequest('too small', `It is ${width}×${height}, and must be at least ${minWidth}×${minHeight}.`);
  }
  if (bytes! < minBytes) throw new IgnoreRequest('too small', `It has ${bytes} bytes, and minBytes is ${minBytes}.`);
  if (maxBytes && bytes! > maxBytes) throw fileTooLarge(maxBytes);
}
