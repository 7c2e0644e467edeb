import type { BrowserContext, Cookie } from 'playwright-core';
import { groupBy } from '../../../base/collections.ts';
import { headerBytes, headerOf } from '../../../model/request/headers.ts';
import type { StoredCookie } from '../../../model/web/cookie.ts';
import type { PageVisit } from '../../../worker/browser.ts';

const asText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();
const idOf = ({ name, domain, path }: Cookie): string => `${domain} ${path} ${name}`;

function toBrowser({
  key,
  value,
  domain,
  hostOnly,
  path,
  secure,
  expiresAt,
  httpOnly,
  crossSite,
}: StoredCookie): Cookie {
  return {
    name: asText(key),
    value: asText(value),
    domain: hostOnly ? domain : `.${domain}`,
    path,
    secure,
    expires: expiresAt === undefined ? -1 : Math.floor(expiresAt / 1000),
    httpOnly: httpOnly ?? false,
    sameSite: crossSite && secure ? 'None' : 'Lax',
  };
}

function setCookieLine({ name, value, domain, path, secure, expires, httpOnly, sameSite }: Cookie): string {
  const parts = [
    headerBytes(name ? `${name}=${value}` : value),
    `Path=${path}`,
    domain.startsWith('.') && `Domain=${domain}`,
    expires >= 0 && `Expires=${new Date(expires * 1000).toUTCString()}`,
    secure && 'Secure',
    httpOnly && 'HttpOnly',
    sameSite === 'None' && 'SameSite=None',
  ];
  return parts.filter(Boolean).join('; ');
}

/** Lends the crawl's cookies to the browser for one page, and takes back what the page has changed. */
export class PageCookies {
  readonly #browser: BrowserContext;
  readonly #visit: PageVisit;
  readonly #hosts = new Map<string, Promise<boolean>>();
  /** The cookies that the browser was given, as it holds them. */
  readonly #lent = new Map<string, Cookie>();

  constructor(browser: BrowserContext, visit: PageVisit) {
    this.#browser = browser;
    this.#visit = visit;
  }

  async #lend(cookies: readonly Cookie[]): Promise<void> {
    if (cookies.length === 0) return;
    // The jar takes a few that the browser refuses, and one of those must not keep out the rest.
    await this.#browser
      .addCookies(cookies)
      .catch(() => Promise.allSettled(cookies.map((cookie) => this.#browser.addCookies([cookie]))));
    const ids = new Set(cookies.map(idOf));
    for (const held of await this.#browser.cookies()) if (ids.has(idOf(held))) this.#lent.set(idOf(held), held);
  }

  /** Gives the browser the cookies of the page's site, and those that only its request has, such as secrets. */
  async begin(): Promise<void> {
    const { request } = this.#visit;
    await this.#browser.clearCookies();
    await this.meet(request.url);
    const held = this.#lent.size > 0 ? await this.#browser.cookies(request.url) : [];
    const sent = Array.from(((headerOf(request, 'cookie') as string) ?? '').matchAll(/([^=;\s]+)=([^;]*)/g));
    const place = { domain: new URL(request.url).hostname, hostOnly: true, path: '/', secure: false };
    const own = sent.map(([, key, value]) => toBrowser({ key: key!, value: value!, ...place }));
    await this.#lend(own.filter(({ name, value }) => !held.some((one) => one.name === name && one.value === value)));
  }

  /** Gives the browser the cookies of a URL's site, the first time that the page turns to its host. Says whether any were new. */
  meet(url: string): Promise<boolean> {
    const lend = async (): Promise<boolean> => {
      const stored = (await this.#visit.jar?.read(url)) ?? [];
      const fresh = stored.map(toBrowser).filter((cookie) => !this.#lent.has(idOf(cookie)));
      await this.#lend(fresh);
      return fresh.length > 0;
    };
    const { hostname } = new URL(url);
    if (this.#hosts.has(hostname)) return this.#hosts.get(hostname)!.then(() => false);
    this.#hosts.set(hostname, lend());
    return this.#hosts.get(hostname)!;
  }

  /** Stores only the changes, so that what other pages have set meanwhile is kept. */
  async end(): Promise<void> {
    const { jar } = this.#visit;
    if (!jar) return;
    const held = new Map((await this.#browser.cookies()).map((cookie) => [idOf(cookie), cookie]));
    const changes = [
      ...[...held.values()].filter((cookie) => JSON.stringify(cookie) !== JSON.stringify(this.#lent.get(idOf(cookie)))),
      ...[...this.#lent.values()].filter((cookie) => !held.has(idOf(cookie))).map((gone) => ({ ...gone, expires: 0 })),
    ];
    for (const [host, cookies] of groupBy(changes, ({ domain }) => domain.replace(/^\./, '')))
      await jar.store(`https://${host}/`, cookies.map(setCookieLine));
  }
}
