import { percentEncodeAfterEncoding } from '@exodus/bytes/whatwg.js';
import { outputEncoding } from './text.ts';

/** The URL Standard's special-query percent-encode set. */
const QUERY_ESCAPES = ` "#'<>`;
/** DNS's limit. A host is part of ledger keys, which have limits of their own. */
const MAX_HOST_LENGTH = 253;

/** Resolves a link as a browser would on a page in this encoding. Gives undefined if it is no URL. */
export function resolveUrl(href: string, base: string, encoding = 'utf-8'): URL | undefined {
  const url = URL.parse(href, base) ?? undefined;
  if (!url || encoding === 'utf-8' || !/[^ -~]/.test(href) || !url.protocol.startsWith('http')) return url;
  // The path is always UTF-8, but the query is in the page's encoding, which `URL` cannot do.
  let end = href.length;
  while (href.charCodeAt(end - 1) <= 0x20) end--;
  const query = /^[^?#]*\?([^#]*)/.exec(href.slice(0, end).replace(/[\t\n\r]/g, ''))?.[1];
  if (query) url.search = `?${percentEncodeAfterEncoding(outputEncoding(encoding), query, QUERY_ESCAPES)}`;
  return url;
}

/** For text that is shown, and whose URLs may be too broken to parse. */
export function maskLogins(text: string): string {
  return text.replace(/(?<=^|:\/\/)(?!mailto:)[^\s"/:[]{0,200}:(?!\/\/|\d+[/?#])[^\s"]{0,500}@/gi, 'REDACTED@');
}

/** Why a URL cannot be crawled, as a sentence for its author; undefined if it can. */
export function urlProblem(url: string): string | undefined {
  const isHttp = /^https?:/i.test(url.trim());
  if (isHttp && URL.canParse(url) && (url.length < MAX_HOST_LENGTH || new URL(url).hostname.length <= MAX_HOST_LENGTH))
    return undefined;
  const shown = JSON.stringify(maskLogins(url.slice(0, 1000)).slice(0, 200));
  if (isHttp) return `${shown} is not a valid URL.`;
  if (/^[a-z][a-z\d+.-]*:(?!\d)/i.test(url)) return `${shown} is not an http or https URL.`;
  return `${shown} has no scheme. Start it with https:// or http://.`;
}

/**
 * What a request line names. `search` does not tell an empty query from none, and a server or a robots.txt can. Browsers
 * escape `|` and `^` in a path, as strict servers refuse them, but `URL` leaves them.
 */
export function pathAndQuery({ pathname, search, href }: URL): string {
  return pathname.replace(/[|^]/g, encodeURIComponent) + (search || (href.split('#', 1)[0]!.endsWith('?') ? '?' : ''));
}
