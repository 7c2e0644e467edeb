import { MIMEType } from 'node:util';
import { Cache } from '../../base/collections.ts';

/** What a Content-Type header says. `essence` is such as `text/html`, or '' if it says nothing. */
export interface MediaType {
  readonly essence: string;
  readonly charset?: string;
}

/** The MIME Sniffing Standard takes these for no type. */
const PLACEHOLDERS = ['*/*', 'unknown/unknown', 'application/unknown'];
const LIST_MEMBER = /(?:[^",]|"[^"]*"?)+/g;

const known = new Cache<MediaType>(100);

/** Chromium ends the type at a space or a bracket, as in `text/html charset=utf-8`. */
function parse(text: string): MIMEType | undefined {
  try {
    return new MIMEType(text.replace(/^\s*([^\s;(]+)[^;]*/, '$1'));
  } catch {
    return undefined;
  }
}

/** The Fetch Standard's "extract a MIME type": of a repeated header the last wins, and keeps its type's charset. */
function extract(header: string): MediaType {
  let found: MediaType = { essence: '' };
  for (const member of header.match(LIST_MEMBER) ?? []) {
    const type = parse(member);
    if (!type || PLACEHOLDERS.includes(type.essence)) continue;
    const inherited = type.essence === found.essence ? found.charset : undefined;
    found = { essence: type.essence, charset: type.params.get('charset')?.replaceAll("'", '') ?? inherited };
  }
  return found;
}

export function mediaTypeOf(header = ''): MediaType {
  let type = known.get(header);
  if (!type) known.set(header, (type = extract(header)));
  return type;
}
