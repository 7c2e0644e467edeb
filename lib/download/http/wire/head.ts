import { RequestError } from '../../../model/request/errors.ts';

/** Chromium's limit. Node's default of 16 KB is less than some sites' cookies and security policies take. */
export const MAX_HEAD_BYTES = 256 * 1024;

/** Browsers allow four stray bytes before a status line. `ICY` begins that of a radio stream. */
export const STATUS_START = /^[^]{0,4}?(?:http|icy )/i;
const STATUS_LINE = /^[^]{0,4}?(?:http(?:\/(\d\.\d)|[ \t/]+\d\.\d)?\S*|icy)(?:[ \t]+(\d{1,9}))?/i;
const USUAL_STATUS_LINE = /^HTTP\/1\.[01] \d{3}[ \r]/;
const FIELD = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*(.*)/gm;
// oxlint-disable-next-line no-control-regex
const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f]/g;
const UNTIDY = new RegExp(`${CONTROL.source}|\\n[ \\t]|[^\\r]\\n|\\r[^\\n]`);

export interface ParsedHead {
  readonly status: number;
  readonly headers: Record<string, string>;
  /** A version that cannot be read counts as 1.0, as in Chromium. */
  readonly isHttp11: boolean;
  /** Whether another parser could have found the end of the message elsewhere. */
  readonly isDoubtful: boolean;
}

export function badResponse(message: string): RequestError {
  return new RequestError('bad response', message, { retryable: true });
}

/** Adds a field, whose name is in lower case, to those of a response. */
export function addHeader(headers: Record<string, string>, name: string, value: string): void {
  if (!Object.hasOwn(headers, name)) headers[name] = value;
  // Two URLs joined by a comma would be taken for one.
  else if (name !== 'location') headers[name] += (name === 'set-cookie' ? '\n' : ', ') + value;
}

/** `trimEnd` would also take the byte A0, with which a letter may end in UTF-8. */
function withoutPadding(value: string): string {
  let end = value.length;
  while (value[end - 1] === ' ' || value[end - 1] === '\t') end--;
  return value.slice(0, end);
}

/** Reads an HTTP/1 head, one character a byte, as Chromium does: a line that is no header is passed over. */
export function parseHead(text: string): ParsedHead {
  const [line = '', version = '', status = 200] = STATUS_LINE.exec(text) ?? [];
  const isUntidy = UNTIDY.test(text);
  const headers: Record<string, string> = {};
  // The status line is never continued, so what is indented after it is dropped.
  let fields = text.slice(line.length).replace(/^.*[\r\n]*/, '');
  if (isUntidy) fields = fields.replace(/\r?\n[ \t]+/g, ' ').replace(CONTROL, ' ');
  for (let field; (field = FIELD.exec(fields));) addHeader(headers, field[1]!.toLowerCase(), withoutPadding(field[2]!));
  const isDoubtful = isUntidy || !USUAL_STATUS_LINE.test(text);
  return { status: Number(status), headers, isHttp11: version >= '1.1', isDoubtful };
}

/** The length that a Content-Length header states, if it states one. Lengths that disagree are refused. */
export function statedLength(header: string | undefined): number | undefined {
  if (header === undefined) return undefined;
  if (/^\d{1,18}$/.test(header)) return Number(header);
  const lengths = new Set(header.split(',').flatMap((part) => (/^\s*\d{1,18}\s*$/.test(part) ? Number(part) : [])));
  if (lengths.size > 1) throw badResponse(`It states lengths that disagree: ${header.slice(0, 100)}.`);
  return [...lengths][0];
}

/** gzip ends with the size of what it holds. A server that has stated that size as the length sends no more after it. */
export function endsGzipOf(size: number | undefined, bytes: Buffer): boolean {
  return size !== undefined && bytes.length >= 8 && bytes.readUInt32LE(bytes.length - 4) === size;
}
