import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { codingsOf } from '../../content/decompress.ts';
import {
  decodeRecord,
  digestOf,
  encodeRecord,
  endOfHead,
  newRecordId,
  type WarcFields,
  type WarcRecord,
} from '../../content/warc/record.ts';
import type { StoredFile } from '../../model/files/file.ts';
import { pathProblem } from '../../model/files/paths.ts';
import { headerBytes } from '../../model/request/headers.ts';
import { statusText } from '../../model/web/status-text.ts';

// The archive and the HTTP cache both keep a response as a WARC record in a gzip member of its own.

type Headers = Readonly<Record<string, string>>;

/** A response as it is kept. */
export interface Kept {
  /** The URL that was asked for. */
  readonly target: string;
  /** The response's URL, if that is another. */
  readonly url?: string;
  /** Epoch milliseconds. */
  readonly at: number;
  readonly status: number;
  readonly headers: Headers;
  /** Decompressed. */
  readonly body: Uint8Array;
}

/** The fields that Dragline adds to a record. */
export const OWN_FIELDS = {
  /** The fingerprint of the request as it was sent. Only our own records have it. */
  fingerprint: 'Dragline-Fingerprint',
  /** The response's URL, if it is not the request's. */
  url: 'Dragline-Response-URL',
  /** The bytes, just before this record, that hold the other exchanges which were made for the same job. */
  earlier: 'Dragline-Earlier-Bytes',
  /** The path, size and SHA-256 of the file that holds the body in this record's place, as JSON. */
  file: 'Dragline-File',
} as const;

export function ownField({ fields }: WarcRecord, name: keyof typeof OWN_FIELDS): string | undefined {
  return fields.get(OWN_FIELDS[name].toLowerCase());
}

export type KeptFile = Pick<StoredFile, 'path' | 'bytes' | 'sha256'>;

const KeptFile = z.object({
  path: z.string().refine((path) => !pathProblem(path)),
  bytes: z.int().nonnegative(),
  sha256: z.string(),
});

/** The file that holds a record's body. */
export function fileIn(record: WarcRecord): KeptFile | undefined {
  const field = ownField(record, 'file');
  return field === undefined ? undefined : KeptFile.parse(JSON.parse(field));
}

/** What is wrong with our fields in a record from anyone's WARC file. Above all, it may name no file but a download. */
export function ownFieldsProblem(record: WarcRecord): string | undefined {
  const wrong = (name: string): string => `The record's ${name} is not as Dragline writes it.`;
  try {
    fileIn(record);
  } catch {
    return wrong(OWN_FIELDS.file);
  }
  if (!/^\d+$/.test(ownField(record, 'earlier') ?? '0')) return wrong(OWN_FIELDS.earlier);
  if (!URL.canParse(ownField(record, 'url') ?? 'about:blank')) return wrong(OWN_FIELDS.url);
  const isOurs = (ownField(record, 'fingerprint') ?? ownField(record, 'file')) !== undefined;
  return isOurs && Number.isNaN(Date.parse(record.fields.get('warc-date') ?? '')) ? wrong('WARC-Date') : undefined;
}

/** Common Crawl's mark for a header that told of the bytes on the wire, and would mislead a reader of these. */
const SET_ASIDE = 'x-crawler-';
/** Twice as fast as the default, for files a tenth larger. */
const GZIP_LEVEL = 3;

export function zipped(record: Buffer): Buffer {
  return gzipSync(record, { level: GZIP_LEVEL });
}

export function httpHead(firstLine: string, headers: Iterable<readonly [string, string]>): Buffer {
  let text = `${firstLine}\r\n`;
  for (const [name, values] of headers) {
    for (const value of values.split(/[\r\n]+/))
      text += `${name.replace(/[\s:]/g, '-')}: ${/[\u0100-\uffff]/.test(value) ? headerBytes(value) : value}\r\n`;
  }
  return Buffer.from(`${text}\r\n`, 'latin1');
}

/** The status line and headers for a decompressed body of `length` bytes. */
export function responseHead({ status, headers }: Pick<Kept, 'status' | 'headers'>, length: number): Buffer {
  const misleads = (name: string, value: string): boolean =>
    name === 'transfer-encoding' ||
    (name === 'content-length' && value !== String(length)) ||
    (name === 'content-encoding' && codingsOf(value).length > 0);
  return httpHead(
    `HTTP/1.1 ${status} ${statusText(status) ?? 'Unknown'}`,
    Object.entries(headers).map(([name, value]) => [misleads(name, value) ? SET_ASIDE + name : name, value]),
  );
}

/** The fields that every record of an exchange has. */
export function exchangeFields(type: 'request' | 'response', target: string, at: number, id: string): WarcFields {
  const url = new URL(target);
  url.username = url.password = url.hash = '';
  return {
    'WARC-Type': type,
    'WARC-Record-ID': id,
    'WARC-Date': new Date(at).toISOString(),
    'WARC-Target-URI': url.href,
    'Content-Type': `application/http; msgtype=${type}`,
  };
}

export function responseRecord(kept: Kept, more: WarcFields, id = newRecordId()): Buffer {
  const { target, url, at, body } = kept;
  const own = { 'WARC-Payload-Digest': digestOf(body), [OWN_FIELDS.url]: url };
  const fields = { ...exchangeFields('response', target, at, id), ...own, ...more };
  return encodeRecord(fields, Buffer.concat([responseHead(kept, body.length), body]));
}

export function unzipRecord(member: Uint8Array): WarcRecord {
  return decodeRecord(gunzipSync(member));
}

/** The response in a record that `responseRecord` made. */
export function keptIn({ fields, block }: WarcRecord): Kept {
  const end = endOfHead(block);
  const [statusLine, ...lines] = block.toString('latin1', 0, end - 4).split('\r\n');
  const headers = new Map<string, string>();
  for (const line of lines) {
    const colon = line.indexOf(': ');
    const name = line.slice(0, colon).replace(/^x-crawler-(?=content-length$|transfer-encoding$)/, '');
    const value = line.slice(colon + 2);
    headers.set(name, headers.has(name) ? `${headers.get(name)}\n${value}` : value);
  }
  return {
    target: fields.get('warc-target-uri')!,
    url: ownField({ fields, block }, 'url'),
    at: Date.parse(fields.get('warc-date')!),
    status: Number(statusLine!.split(' ')[1]),
    headers: Object.fromEntries(headers),
    body: block.subarray(end),
  };
}
