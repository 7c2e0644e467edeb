import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { percentEncodeAfterEncoding } from '@exodus/bytes/whatwg.js';
import { sha1 } from '../../base/hash.ts';
import { isPlainObject, kindOf } from '../../base/json.ts';
import { outputEncoding } from '../web/text.ts';
import { carriedJson } from './carried.ts';
import { Secret } from './secret.ts';

/** A file to upload in a form. */
export interface FormFile {
  readonly filename: string;
  /** Defaults to application/octet-stream. */
  readonly contentType?: string;
  readonly content: string | Uint8Array;
}

type QueuedFile = Omit<FormFile, 'content'> & { readonly base64: string };
type FormValue = string | number | bigint | boolean | Secret | FormFile | QueuedFile | undefined;

/** Fields by name, with a list for a repeated one; or pairs, in their order. Undefined values are left out. */
export type Form =
  | Readonly<Record<string, FormValue | readonly FormValue[]>>
  | Iterable<readonly [name: string, value: FormValue]>;

/** A form as a request holds it. */
export type FormFields = readonly (readonly [name: string, value: string | QueuedFile])[];

/** The parts of a request that make its body. */
interface Content {
  readonly url: string;
  readonly method?: string;
  readonly body?: string;
  readonly bodyBase64?: string;
  readonly form?: FormFields;
  readonly formEncoding?: string;
  readonly multipart?: boolean;
  readonly json?: unknown;
}

/** Spread over a request, this takes its body away. */
export const NO_BODY = {
  body: undefined,
  bodyBase64: undefined,
  form: undefined,
  formEncoding: undefined,
  multipart: undefined,
  json: undefined,
} as const;

/** The URL Standard's application/x-www-form-urlencoded percent-encode set. */
const FORM_ESCAPES = ' !"#$%&\'()+,/:;<=>?@[\\]^`{|}~';

export function hasBody({ body, bodyBase64, form, json }: Content): boolean {
  return body !== undefined || bodyBase64 !== undefined || form !== undefined || json !== undefined;
}

export function methodOf({ method, form, json }: Content): string {
  return method?.toUpperCase() ?? (form === undefined && json === undefined ? 'GET' : 'POST');
}

function fieldValue(name: string, value: NonNullable<FormValue>): FormFields[number][1] {
  if (typeof value !== 'object') return String(value);
  // Sealing the request then puts text in its place.
  if (value instanceof Secret) return value as unknown as string;
  if (!isPlainObject(value) || typeof value.filename !== 'string') {
    throw new TypeError(`The form field "${name}" is ${kindOf(value)}. Give text, a number, a secret or a file.`);
  }
  if (!('content' in value)) return value;
  const { filename, contentType, content } = value as FormFile;
  return { filename, contentType, base64: Buffer.from(content).toString('base64') };
}

export function formFields(form: Form): FormFields {
  const pairs = Symbol.iterator in form ? Array.from(form) : Object.entries(form);
  return pairs.flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value === undefined ? [] : [[name, fieldValue(name, value)] as const])),
  );
}

/** Form-encodes text. As in a browser, line breaks become CRLF, and a character that the encoding lacks `&#N;`. */
export function formEscape(text: string, label = 'utf-8'): string {
  if (!normalizeEncoding(label)) throw new TypeError(`formEncoding "${label}" is not a known character encoding.`);
  return percentEncodeAfterEncoding(outputEncoding(label), text.replace(/\r\n?|\n/g, '\r\n'), FORM_ESCAPES, true);
}

function urlencoded(form: FormFields, encoding: string | undefined): string {
  return form
    .map(([name, value]) => [name, typeof value === 'string' ? value : value.filename])
    .map((pair) => pair.map((text) => formEscape(text, encoding)).join('='))
    .join('&');
}

function multipart(form: FormFields, encoding: string | undefined): { bytes: Buffer; type: string } {
  // One character a byte, until the end.
  const encode = (text: string): string =>
    formEscape(text, encoding).replace(/\+|%(..)/g, (_, hex?: string) =>
      String.fromCharCode(parseInt(hex ?? '20', 16)),
    );
  const quote = (text: string): string => `"${encode(text).replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = form.map(([name, value]) => {
    const disposition = `Content-Disposition: form-data; name=${quote(name)}`;
    if (typeof value === 'string') return `${disposition}\r\n\r\n${encode(value)}`;
    const type = value.contentType?.replace(/[^ -~]/g, '') || 'application/octet-stream';
    const content = Buffer.from(value.base64, 'base64').toString('latin1');
    return `${disposition}; filename=${quote(value.filename)}\r\nContent-Type: ${type}\r\n\r\n${content}`;
  });
  // No content holds its own hash, and the same form always gives the same bytes and fingerprint.
  const boundary = `----dragline${sha1(parts.join())}`;
  return {
    bytes: Buffer.from(`${parts.map((part) => `--${boundary}\r\n${part}\r\n`).join('')}--${boundary}--\r\n`, 'latin1'),
    type: `multipart/form-data; boundary=${boundary}`,
  };
}

/** Moves the form of a GET or HEAD request into its query, as a browser does. */
export function withQuery<T extends Content>(request: T): T {
  if (!request.form || !['GET', 'HEAD'].includes(methodOf(request))) return request;
  const url = URL.parse(request.url);
  if (!url) return request;
  url.search = urlencoded(request.form, request.formEncoding);
  return { ...request, ...NO_BODY, url: url.href };
}

/** The bytes that a request sends, and the content type that they imply. */
export function encodeBody(request: Content): { bytes: Buffer; type?: string } | undefined {
  const { body, bodyBase64, form, formEncoding, json } = request;
  if (json !== undefined) return { bytes: Buffer.from(carriedJson(json)), type: 'application/json' };
  if (form) {
    if (request.multipart ?? form.some(([, value]) => typeof value !== 'string')) return multipart(form, formEncoding);
    return { bytes: Buffer.from(urlencoded(form, formEncoding)), type: 'application/x-www-form-urlencoded' };
  }
  if (bodyBase64 !== undefined) return { bytes: Buffer.from(bodyBase64, 'base64') };
  return body === undefined ? undefined : { bytes: Buffer.from(body) };
}

/** Whether sending it twice does no more than sending it once (RFC 9110, section 9.2.2). */
export function isSafeToRepeat(request: Content): boolean {
  return /^(?:GET|HEAD|OPTIONS|TRACE|PUT|DELETE|QUERY)$/.test(methodOf(request));
}
