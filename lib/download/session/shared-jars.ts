import { sha1 } from '../../base/hash.ts';
import { throughPort } from '../../model/request/errors.ts';
import type { StoredCookie } from '../../model/web/cookie.ts';
import type { Key } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { updateEntry } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { Jar } from '../../worker/browser.ts';
import type { SharedReads } from './shared-reads.ts';

type Cookies = readonly StoredCookie[];
type Change = (cookies: Cookies) => Cookies;

const COPY_PAGE = 25;

/** A crawl that meets no cookies does not load the library or its list of public suffixes. */
let library: Promise<typeof import('./cookie-jar.ts')> | undefined;
const loadLibrary = (): NonNullable<typeof library> => (library ??= import('./cookie-jar.ts'));

/**
 * Each login has its own copy of a jar. A late answer to a request of the old session often sets an anonymous session's
 * cookie, and must not put it in place of the new one.
 */
export function jarId(name = '', login = ''): string {
  return login || name ? sha1(login, name) : 'default';
}

/** A crawl's cookie jars, in the ledger: an entry for each jar and site, and one that says that there are any. */
export class SharedJars {
  readonly #ports: Ports;
  readonly #reads: SharedReads;
  readonly #anyKey: Key;
  #hasAny = false;
  /** For each entry, the last write asked for, and its changes while it has not begun. */
  readonly #writes = new Map<string, { done: Promise<void>; changes?: Change[] }>();

  constructor(ports: Ports, crawl: string, reads: SharedReads) {
    this.#ports = ports;
    this.#reads = reads;
    this.#anyKey = { partition: crawlPartition(crawl, 'cookies'), sort: 'any' };
  }

  #key(jar: string, site: string): Key {
    return { partition: this.#anyKey.partition, sort: `${jar} ${sha1(site)}` };
  }

  async #cookiesOfSite(jar: string, href: string): Promise<Cookies> {
    if (!this.#hasAny && !(await this.#reads.get(this.#anyKey))) return [];
    this.#hasAny = true;
    const { siteOf } = await loadLibrary();
    return (await this.#reads.get<Cookies>(this.#key(jar, siteOf(new URL(href)))))?.value ?? [];
  }

  /** The cookies to send with a request. */
  async cookiesFor(jar: string, href: string): Promise<Cookies> {
    const all = await this.#cookiesOfSite(jar, href);
    return all.length === 0 ? all : (await loadLibrary()).cookiesFor(all, new URL(href), this.#ports.clock.now());
  }

  /** One jar, as a browser uses it. */
  open(id: string): Jar {
    return { id, read: (href) => this.#cookiesOfSite(id, href), store: (href, lines) => this.store(id, href, lines) };
  }

  /** Applies Set-Cookie lines to the jar as it stands in the ledger, so that other workers' cookies are kept. */
  async store(jar: string, href: string, lines: readonly string[]): Promise<void> {
    const { siteOf, withSetCookies } = await loadLibrary();
    const url = new URL(href);
    const now = this.#ports.clock.now();
    // First, so that a crash between the writes leaves no jar that nobody looks for.
    if (!this.#hasAny) await throughPort(this.#ports.ledger.put([{ ...this.#anyKey, tag: 'any', value: true }]));
    this.#hasAny = true;
    await this.#change(this.#key(jar, siteOf(url)), (cookies) => withSetCookies(cookies, lines, url, now));
  }

  async copy(from: string, to: string): Promise<void> {
    const { ledger } = this.#ports;
    for (let after = `${from} `; ;) {
      const page = await throughPort(ledger.list(this.#anyKey.partition, { after, limit: COPY_PAGE }));
      const entries = page.filter(({ sort }) => sort.startsWith(`${from} `));
      const copies = entries.map((entry) => ({ ...entry, sort: to + entry.sort.slice(from.length) }));
      if (copies.length > 0) await throughPort(ledger.put(copies));
      if (entries.length < COPY_PAGE) return;
      after = page.at(-1)!.sort;
    }
  }

  /** One write at a time for an entry, with all the changes that came meanwhile: a worker does not race itself. */
  #change(key: Key, change: Change): Promise<void> {
    const last = this.#writes.get(key.sort);
    if (last?.changes?.push(change)) return last.done;
    const changes = [change];
    const apply = async (): Promise<void> => {
      write.changes = undefined;
      try {
        await updateEntry<Cookies>(this.#ports, key, (stored = []) => {
          const changed = changes.reduce((cookies, next) => next(cookies), stored);
          return changed === stored ? undefined : changed;
        });
      } finally {
        this.#reads.expire();
        if (this.#writes.get(key.sort) === write) this.#writes.delete(key.sort);
      }
    };
    const write: { done: Promise<void>; changes?: Change[] } = {
      changes,
      done: throughPort((last?.done ?? Promise.resolve()).then(apply, apply)),
    };
    this.#writes.set(key.sort, write);
    return write.done;
  }
}
