import { readFileSync, writeFileSync } from 'node:fs';
import type { Response } from '../spider/response/response.ts';
import type { Page } from './page.ts';

/** Cookies are credentials, and saved pages get committed. The others describe bytes that were since decompressed. */
const UNSAVED_HEADERS = ['set-cookie', 'content-encoding', 'content-length', 'transfer-encoding'];
const HEAD = /^(\d{3}) (https?:\S+)\r?\n((?:[^\r\n]+\r?\n)*)\r?\n/;

/** Writes the status and URL, the headers, a blank line and the body's bytes, so that a text page stays readable. */
export function savePage(file: string, { status, url, headers, body }: Response): void {
  const lines = Object.entries(headers)
    .filter(([name]) => !UNSAVED_HEADERS.includes(name))
    .map(([name, value]) => `${name}: ${value.replace(/[\r\n]+/g, ' ')}\n`);
  writeFileSync(file, Buffer.concat([Buffer.from(`${status} ${url}\n${lines.join('')}\n`, 'latin1'), body]));
}

/** Reads a page that `dragline fetch --save` wrote. Any other file is taken as a body alone, with no URL. */
export function loadPage(file: string | URL): Page {
  const bytes = readFileSync(file);
  const [head, status, url, lines = ''] = HEAD.exec(bytes.toString('latin1')) ?? [];
  if (head === undefined) return { body: bytes };
  const headers = Array.from(lines.matchAll(/^([^:\r\n]+): ?(.*)/gm), ([, name, value]) => [name, value]);
  return { url, status: Number(status), headers: Object.fromEntries(headers), body: bytes.subarray(head.length) };
}
