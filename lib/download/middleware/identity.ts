import { sha1 } from '../../base/hash.ts';
import { merged } from '../../base/merged.ts';
import { withDefaultHeader } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import { Secret } from '../../model/request/secret.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import { matchHosts } from '../../model/web/host-patterns.ts';
import type { DownloaderMiddleware } from '../../spider/middleware.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { sendingLogins } from './url-logins.ts';
import type { BuiltIn } from './attempt.ts';

function fromSetting(value: ResolvedSettings['proxies'][number]): string | Secret {
  return typeof value === 'string' ? value : new Secret(value.secret, value.prefix);
}

/** Takes the choices in turn. A named cookie jar keeps to one, as a visitor would. A retry takes another. */
function rotation<T>(choices: readonly T[]): (request: Request, retries: number) => T {
  let turn = 0;
  return ({ cookiejar, url }, retries) => {
    const first = cookiejar || retries > 0 ? parseInt(sha1(cookiejar || url).slice(0, 8), 16) : turn++;
    return choices[(first + retries) % choices.length]!;
  };
}

export function userAgent({ botName, userAgent, userAgents }: ResolvedSettings): DownloaderMiddleware {
  const honest = botName === 'dragline' ? 'dragline (web crawler)' : `${botName} (web crawler; dragline)`;
  const choose = userAgents.length > 0 ? rotation(userAgents) : (): string => userAgent ?? honest;
  return (request, next, { retries }) => next(withDefaultHeader(request, 'User-Agent', choose(request, retries)));
}

/** `HTTP_AUTH`, or else the password that came in a URL of the same origin. */
export function httpAuth(ctx: CrawlContext): BuiltIn {
  const fromUrl = sendingLogins(ctx);
  const hosts = Object.entries(ctx.settings.httpAuth).map(([pattern, { username, password }]) => ({
    matches: matchHosts([pattern]),
    auth: { username: fromSetting(username), password: fromSetting(password) },
  }));
  if (hosts.length === 0) return fromUrl;
  return (request, next, ...rest) => {
    const url = new URL(request.url);
    const auth = request.auth ?? hosts.find(({ matches }) => matches(url))?.auth;
    return fromUrl({ ...request, auth }, next, ...rest);
  };
}

/** The usual variables, read as curl does. This machine's own addresses would mean the proxy's, so they go direct. */
function environmentProxy(): ((request: Request) => string | undefined) | undefined {
  const read = (name: string): string | undefined => process.env[name] || process.env[name.toUpperCase()];
  const [http, https] = [read('http_proxy'), read('https_proxy')];
  if (!http && !https) return undefined;
  const listed = (read('no_proxy') ?? '').split(/[\s,]+/).flatMap((host) => [host, `*.${host.replace(/^\./, '')}`]);
  const isDirect = matchHosts([...listed, '*.localhost', '127.0.0.0/8', '::1']);
  return (request) => {
    const url = new URL(request.url);
    if (isDirect(url)) return undefined;
    return url.protocol === 'https:' ? https : http;
  };
}

export function proxy({ proxies, httpproxyEnabled }: ResolvedSettings): DownloaderMiddleware | undefined {
  const choose = proxies.length > 0 ? rotation(proxies.map(fromSetting)) : httpproxyEnabled && environmentProxy();
  if (!choose) return undefined;
  return (request, next, { retries }) => next(merged(request, { proxy: request.proxy ?? choose(request, retries) }));
}
