import { codingsOf, decompress, tooLarge } from '../../content/decompress.ts';
import { endOfHead, type WarcRecord } from '../../content/warc/record.ts';
import { RequestError } from '../../model/request/errors.ts';
import { TRUNCATED_HEADER } from '../../model/request/headers.ts';
import { MAX_HEAD_BYTES, parseHead, STATUS_START } from '../http/wire/head.ts';
import { ResponseParser } from '../http/wire/response-parser.ts';

// The HTTP messages in records that other programs wrote. The record's length bounds a body, whatever its headers say:
// some writers keep the bytes of the wire, and others undo the chunks or the compression and leave the headers be.

export interface StoredResponse {
  readonly status: number;
  readonly headers: Record<string, string>;
  readonly body: Buffer;
}

const CHUNKED_HEAD = Buffer.from('HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n');

/** A message's head as text, and all that follows it. */
export function splitMessage(block: Buffer): [head: string, body: Buffer] {
  const found = endOfHead(block, 0, MAX_HEAD_BYTES);
  const end = found < 0 ? Math.min(block.length, MAX_HEAD_BYTES) : found;
  return [block.toString('latin1', 0, end), block.subarray(end)];
}

/** The response in a record, with its body as it is stored; undefined if it holds none. A `resource` is a body alone. */
export function responseIn({ fields, block }: WarcRecord): StoredResponse | undefined {
  if (fields.get('warc-type') === 'resource')
    return { status: 200, headers: { 'content-type': fields.get('content-type') ?? '' }, body: block };
  // An interim answer, such as 100 Continue, comes before the real one.
  for (let head, body = block; body.length > 0;) {
    [head, body] = splitMessage(body);
    if (!STATUS_START.test(head)) break;
    const { status, headers } = parseHead(head);
    if (status >= 200) return { status, headers, body };
  }
  return undefined;
}

function unchunked(body: Buffer): Buffer {
  const chunks: Buffer[] = [];
  const parser = new ResponseParser({ head() {}, data: (chunk) => chunks.push(chunk) }, 'GET', 'strict');
  try {
    parser.push(CHUNKED_HEAD);
    return parser.push(body) || chunks.length > 0 ? Buffer.concat(chunks) : body;
  } catch {
    return body;
  }
}

function decoded({ headers, body: stored }: StoredResponse, isCut: boolean, maxBytes: number): Buffer {
  const { 'transfer-encoding': transfer = '', 'content-encoding': content } = headers;
  const body = /chunked/i.test(transfer) ? unchunked(stored) : stored;
  if (body.length > maxBytes) throw tooLarge(maxBytes);
  try {
    const bytes = decompress(
      body,
      [...codingsOf(transfer), ...codingsOf(content)],
      maxBytes,
      isCut ? 'part' : 'framed',
    );
    return isCut && bytes.length === 0 ? body : bytes;
  } catch (error) {
    // Brotli and bare deflate have no signature to show that the writer has already undone them.
    const isText = !/[^\t-\r -\xff]/.test(body.toString('latin1', 0, 512));
    if (error instanceof RequestError && error.reason !== 'too large' && isText) return body;
    throw error;
  }
}

/** Whether a body ends before its stated length, as wget keeps one whose connection broke. An answer to HEAD has none. */
function isShort({ headers, body }: StoredResponse): boolean {
  const isAsSent = !headers['transfer-encoding'] && !headers['content-encoding'];
  return isAsSent && body.length > 0 && body.length < Number(headers['content-length']);
}

/** The response for a spider. A revisit record takes its body from `original`, and its head too if it has none or a 304. */
export function foreignResponse(
  record: WarcRecord,
  original: WarcRecord | undefined,
  maxBytes: number,
): StoredResponse {
  const whole = original ?? record;
  const content = responseIn(whole)!;
  const revisit = original && responseIn(record);
  const { status, headers } = revisit && revisit.status !== 304 ? revisit : content;
  const isCut = whole.fields.has('warc-truncated') || isShort(content);
  const body = decoded(content, isCut, maxBytes);
  if (isCut) headers[TRUNCATED_HEADER] = 'true';
  if (codingsOf(headers['content-encoding']).length > 0) delete headers['content-encoding'];
  return { status, headers, body };
}
