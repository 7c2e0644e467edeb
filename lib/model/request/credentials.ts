import { unescape } from 'node:querystring';

/** The user name and password that stood in a URL. */
export interface UrlLogin {
  readonly username: string;
  readonly password: string;
}

/** Any site may be sent these. A header of another name may be a credential, whatever it is called. */
const HARMLESS_HEADER =
  /^(?:accept(?:-charset|-encoding|-language)?|cache-control|connection|content-(?:type|length|encoding|language)|dnt|from|if-(?:match|none-match|range|(?:un)?modified-since)|origin|pragma|priority|range|sec-(?:ch-.+|fetch-.+|gpc)|te|upgrade-insecure-requests|user-agent|x-requested-with)$/i;

/** An empty value only says that the header is left out. */
export function isHarmless(name: string, value: unknown): boolean {
  return value === '' || HARMLESS_HEADER.test(name);
}

/** A URL without its user name and password, and those if it had any. Any other URL stays as it was spelt. */
export function splitLogin(url: string): { url: string; login?: UrlLogin } {
  const parsed = url.includes('@') ? URL.parse(url) : null;
  if (!parsed?.username && !parsed?.password) return { url };
  const login = { username: unescape(parsed.username), password: unescape(parsed.password) };
  parsed.username = parsed.password = '';
  return { url: parsed.href, login };
}

export const withoutLogin = (url: string): string => splitLogin(url).url;
