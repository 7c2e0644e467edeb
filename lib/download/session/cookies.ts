import { cookiePair, headerOf, withDefaultHeader, withoutHeaders } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import { sealSecrets } from '../../model/request/secret.ts';
import type { StoredCookie } from '../../model/web/cookie.ts';
import { Response } from '../../spider/response/response.ts';
import type { BuiltIn } from '../middleware/attempt.ts';
import { jarId, type SharedJars } from './shared-jars.ts';

const nameIn = (pair: string): string => pair.split('=', 1)[0]!.trim();

/** Cookies that the request names itself win over the jar's. A Cookie header that is empty or a secret is left alone. */
function withCookies(request: Request, stored: readonly StoredCookie[]): Request {
  const own = headerOf(request, 'cookie');
  const isSecret = request.secrets?.some(({ path: [option, name] }) => option === 'headers' && /^cookie$/i.test(name!));
  if (stored.length === 0 || own === '' || typeof own === 'object' || isSecret) return request;
  const taken = [...(own?.split(';').map(nameIn) ?? []), ...Object.keys(request.cookies ?? {})];
  const pairs = stored
    .filter(({ key }) => !taken.includes(key))
    .map(({ key, value }) => (key ? `${key}=${value}` : value));
  const rest = own ? withoutHeaders(request, (name) => name.toLowerCase() === 'cookie') : request;
  return withDefaultHeader(rest, 'Cookie', (own ? [own, ...pairs] : pairs).join('; '));
}

/** Sends and keeps cookies. A response's are in the ledger before it goes on, so whatever it leads to sees them. */
export function cookies(jars: SharedJars): BuiltIn {
  /** Moves the request's own cookies into the jar, but for secrets. */
  async function adopt(original: Request, jar: string, isRepeat: boolean): Promise<Request> {
    const request = sealSecrets(original);
    const all = Object.entries(request.cookies ?? {});
    const secrets = all.filter(([name]) =>
      request.secrets?.some(({ path }) => path[0] === 'cookies' && path[1] === name),
    );
    // After a redirect or a login, the jar may have newer values.
    const newer = isRepeat ? (await jars.cookiesFor(jar, request.url)).map(({ key }) => key) : [];
    const lines = all
      .filter((cookie) => !secrets.includes(cookie) && !newer.includes(cookie[0]))
      .map(([name, value]) => `${cookiePair(name, value as string)}; Path=/`);
    if (lines.length > 0) await jars.store(jar, request.url, lines);
    return { ...request, cookies: Object.fromEntries(secrets) };
  }

  return async (request, next, { redirects, settings, log }, attempt) => {
    const { cookiejar, url } = request;
    if (cookiejar === false) return next(request);
    const jar = jarId(cookiejar, attempt.login);
    if (request.cookies) request = await adopt(request, jar, redirects > 0 || attempt.refreshCache === true);
    const stored = await jars.cookiesFor(jar, url);
    attempt.jar = () => jars.open(jar);
    attempt.areCookiesKept = false;
    const result = await next(withCookies(request, stored));
    if (!(result instanceof Response)) return result;
    const lines = result.headers['set-cookie']?.split('\n');
    if (settings.cookiesDebug) {
      log.info(`Cookies for ${url}`, { sent: stored.map(({ key }) => key), received: lines?.map(nameIn) ?? [] });
    }
    if (lines && !attempt.areCookiesKept) await jars.store(jar, result.url, lines);
    return result;
  };
}
