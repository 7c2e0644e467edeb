import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { Cookie, CookieJar, domainMatch, getPublicSuffix, MemoryCookieStore, pathMatch } from 'tough-cookie';
import type { StoredCookie } from '../../model/web/cookie.ts';
import { bareHost } from '../../model/web/host-patterns.ts';

/** Browsers' limits, and a total that keeps a site's cookies within one ledger entry. */
const MAX_COOKIE_LENGTH = 4096;
const MAX_COOKIES = 180;
const MAX_TOTAL_BYTES = 200_000;
const MAX_LIFE_MS = 400 * 86_400_000;

/** The widest domain that a URL can share cookies with. */
export function siteOf(url: URL): string {
  return getPublicSuffix(url.hostname, { allowSpecialUseDomain: true, ignoreError: true }) ?? url.hostname;
}

/** The cookie that a Set-Cookie line makes, unless RFC 6265 refuses it from this URL. */
function accept(line: string, url: URL, now: number): StoredCookie | undefined {
  // The library would trim the byte A0 as white space, and many UTF-8 characters end in it.
  const parsed = Cookie.parse(line.replaceAll('\xa0', '\u0100'), { loose: true });
  if (!parsed || parsed.key.length + parsed.value.length > MAX_COOKIE_LENGTH) return undefined;
  // Browsers take a Domain that can only mean the host itself, such as its address, for none.
  if (parsed.domain === url.hostname && (isIP(bareHost(url)) || !parsed.domain.includes('.'))) parsed.domain = null;
  const cookie = new CookieJar(new MemoryCookieStore(), { looseMode: true }).setCookieSync(parsed, url.href, {
    ignoreError: true,
  });
  if (!cookie) return undefined;
  const { key, value, domain, path, hostOnly, secure } = cookie;
  const expiry = cookie.expiryTime(new Date(now)) ?? Infinity;
  const expiresAt = expiry === Infinity ? undefined : Math.max(0, Math.min(expiry, now + MAX_LIFE_MS));
  const bytes = (text: string): string => text.replaceAll('\u0100', '\xa0');
  const forBrowsers = { httpOnly: cookie.httpOnly || undefined, crossSite: cookie.sameSite === 'none' || undefined };
  return {
    key: bytes(key),
    value: bytes(value),
    domain: domain!,
    path: path!,
    hostOnly: hostOnly!,
    secure,
    expiresAt,
    ...forBrowsers,
  };
}

/** Many sites send the same cookie with every page, a little longer-lived each time. That is not worth a write. */
function isRepeat(old: StoredCookie, cookie: StoredCookie, now: number): boolean {
  if (old.value !== cookie.value || old.hostOnly !== cookie.hostOnly || old.secure !== cookie.secure) return false;
  if (old.expiresAt === undefined || cookie.expiresAt === undefined) return old.expiresAt === cookie.expiresAt;
  return Math.abs(cookie.expiresAt - old.expiresAt) < (cookie.expiresAt - now) / 10;
}

/** The cookies after these Set-Cookie lines from this URL. It is the same list if they change nothing. */
export function withSetCookies(
  cookies: readonly StoredCookie[],
  lines: readonly string[],
  url: URL,
  now: number,
): readonly StoredCookie[] {
  const isLive = ({ expiresAt = Infinity }: StoredCookie): boolean => expiresAt > now;
  let result = cookies;
  for (const line of lines.slice(-MAX_COOKIES)) {
    const cookie = accept(line, url, now);
    if (!cookie) continue;
    const index = result.findIndex(
      ({ key, domain, path }) => key === cookie.key && domain === cookie.domain && path === cookie.path,
    );
    if (index < 0 ? !isLive(cookie) : isRepeat(result[index]!, cookie, now)) continue;
    result = index < 0 ? [...result, cookie] : result.with(index, cookie);
  }
  if (result === cookies) return cookies;
  // The oldest go first.
  let bytes = 0;
  const fits = (cookie: StoredCookie): boolean =>
    (bytes += Buffer.byteLength(JSON.stringify(cookie))) <= MAX_TOTAL_BYTES;
  return result.filter(isLive).slice(-MAX_COOKIES).reverse().filter(fits).reverse();
}

/** The cookies to send to a URL, in RFC 6265's order: longer paths first, then older ones. */
export function cookiesFor(cookies: readonly StoredCookie[], url: URL, now: number): StoredCookie[] {
  const host = bareHost(url);
  // As in browsers, this machine counts as secure.
  const isSecure = url.protocol === 'https:' || /^(?:(?:.*\.)?localhost|127(?:\.\d+){3}|::1)$/.test(host);
  // The jar gives a default path with its escapes undone.
  const paths = [url.pathname, unescape(url.pathname)];
  return cookies
    .filter(
      ({ domain, hostOnly, path, secure, expiresAt = Infinity }) =>
        expiresAt > now &&
        (isSecure || !secure) &&
        (hostOnly ? host === domain : domainMatch(host, domain, false)) &&
        paths.some((candidate) => pathMatch(candidate, path)),
    )
    .sort((a, b) => b.path.length - a.path.length);
}
