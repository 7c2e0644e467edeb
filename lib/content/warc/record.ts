import { hash } from 'node:crypto';

/** One record of a WARC file (ISO 28500). The names of its fields are in lower case. */
export interface WarcRecord {
  readonly fields: ReadonlyMap<string, string>;
  readonly block: Buffer;
}

/** Fields to write, as the standard spells them. Those that are undefined are left out. */
export type WarcFields = Readonly<Record<string, string | number | undefined>>;

export const RECORD_END = Buffer.from('\r\n\r\n');
const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';

function base32(bytes: Uint8Array): string {
  let [text, value, bits] = ['', 0, 0];
  for (const byte of bytes) {
    value = ((value & 31) << 8) | byte;
    for (bits += 8; bits >= 5; bits -= 5) text += BASE32[(value >> (bits - 5)) & 31];
  }
  return bits > 0 ? text + BASE32[(value << (5 - bits)) & 31] : text;
}

/** In the form that wget, Heritrix and Common Crawl write, by which tools find copies of a page. */
export function digestOf(bytes: Uint8Array): string {
  return `sha1:${base32(hash('sha1', bytes, 'buffer'))}`;
}

/** Whether bytes contradict a digest. One in a form that we do not know contradicts nothing. */
export function failsDigest(bytes: Uint8Array, digest = ''): boolean {
  const [, bits, stated] = /^sha-?(1|256):([\da-z]+)=*$/i.exec(digest) ?? [];
  if (!stated) return false;
  const actual = hash(`sha${bits}`, bytes, 'buffer');
  const spelt = [actual.toString('hex').toUpperCase(), base32(actual)].find(({ length }) => length === stated.length);
  return spelt !== undefined && spelt !== stated.toUpperCase();
}

/** A version 4 UUID. A crawl gives its clock's source of chance, so that a simulation can replay it. */
export function newRecordId(random = Math.random): string {
  const digit = (mark: string): string => Math.floor(mark === 'x' ? random() * 16 : 8 + random() * 4).toString(16);
  return `<urn:uuid:${'xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx'.replace(/[xy]/g, digit)}>`;
}

/** All of a record that comes before its block of `length` bytes. */
export function recordHead(fields: WarcFields, length: number): Buffer {
  let text = 'WARC/1.1\r\n';
  for (const name in fields) {
    if (fields[name] !== undefined) text += `${name}: ${String(fields[name]).replace(/[\r\n]/g, ' ')}\r\n`;
  }
  return Buffer.from(`${text}Content-Length: ${length}\r\n\r\n`);
}

export function encodeRecord(fields: WarcFields, block: Buffer): Buffer {
  const head = recordHead({ ...fields, 'WARC-Block-Digest': digestOf(block) }, block.length);
  return Buffer.concat([head, block, RECORD_END]);
}

/** The fields of a head, after its first line. */
export function parseFields(head: string): Map<string, string> {
  const fields = new Map<string, string>();
  for (const line of head.replace(/\r?\n[ \t]+/g, ' ').split('\n')) {
    const colon = line.indexOf(':');
    if (colon > 0) fields.set(line.slice(0, colon).trim().toLowerCase(), line.slice(colon + 1).trim());
  }
  return fields;
}

/** Where the head that begins at `start` ends, after its empty line; or -1 if that is not in sight. */
export function endOfHead(bytes: Buffer, start = 0, limit = bytes.length): number {
  for (let at = start; (at = bytes.indexOf(10, at) + 1) > 0 && at < limit;) {
    if (bytes[at] === 10) return at + 1;
    if (bytes[at] === 13 && bytes[at + 1] === 10) return at + 2;
  }
  return -1;
}

/** Reads a record that is known to be alone in these bytes. */
export function decodeRecord(bytes: Buffer): WarcRecord {
  const start = endOfHead(bytes);
  const fields = parseFields(bytes.toString('utf8', 0, start));
  const end = start + Number(fields.get('content-length'));
  if (!(end <= bytes.length)) throw new Error('It is no whole WARC record.');
  return { fields, block: bytes.subarray(start, end) };
}

/** WARC 1.0's grammar puts a URI between angle brackets, which some writers obey. */
export function uriIn({ fields }: Pick<WarcRecord, 'fields'>, name = 'warc-target-uri'): string | undefined {
  return fields.get(name)?.replace(/^<(.*)>$/, '$1');
}
