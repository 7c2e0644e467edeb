import { gzipSync } from 'node:zlib';

/** A record as another program might write it. */
export function record(
  fields: Record<string, string | undefined>,
  block: string | Buffer = '',
  version = '1.0',
): Buffer {
  const bytes = Buffer.from(block);
  const all = { 'WARC-Date': '2020-01-02T03:04:05Z', 'Content-Length': String(bytes.length), ...fields };
  const lines = Object.entries(all).flatMap(([name, value]) => (value === undefined ? [] : `${name}: ${value}\r\n`));
  return Buffer.concat([Buffer.from(`WARC/${version}\r\n${lines.join('')}\r\n`), bytes, Buffer.from('\r\n\r\n')]);
}

export function response(url: string, body: string | Buffer, head = '200 OK', fields = {}): Buffer {
  const block = Buffer.concat([Buffer.from(`HTTP/1.1 ${head}\r\nContent-Type: text/html\r\n\r\n`), Buffer.from(body)]);
  return record({ 'WARC-Type': 'response', 'WARC-Target-URI': url, ...fields }, block);
}

export const members = (records: Buffer[]) => records.map((one) => gzipSync(one));
