import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { Cache } from '../../base/collections.ts';
import { isShortage, socketAllowance } from './dial/descriptors.ts';
import { isProtocolRefused } from './dial/tls.ts';
import type { Connection, Exchange, Keeper } from './wire/exchange.ts';
import { Http1Connection } from './wire/http1.ts';
import { Http2Connection } from './wire/http2.ts';

/** Well short of the time after which gateways forget a connection and tell neither end. */
const IDLE_MS = 30_000;
/** After descriptors ran out: the pause before the next try, and how long the pool stays smaller. */
const SHORTAGE_PAUSE_MS = 50;
const SHORTAGE_MS = 30_000;

/** Where requests go. Only those with the same `key` share a connection. */
export interface Route {
  readonly key: string;
  readonly url: URL;
  readonly mayUseHttp2: boolean;
  /** HTTP/2 is then only for a server that refuses HTTP/1.1. */
  readonly prefersHttp1?: boolean;
  dial(offersHttp2: boolean, signal: AbortSignal): Promise<Socket>;
}

/** Keeps connections for use again, and the number of sockets, busy or idle, within a limit. */
export class Pool {
  #limit: number | undefined;
  /** A lower limit, for a while after descriptors ran out. */
  #shortage = { limit: Infinity, until: 0 };
  #lastOpenedAt = 0;
  /** Sockets that are open or being opened. */
  #size = 0;
  /** The connections that can take a request, by key. */
  readonly #ready = new Map<string, Connection[]>();
  /** When each idle connection was last used, the longest idle first. */
  readonly #idle = new Map<Connection, number>();
  /** Requests that wait to learn whether the first connection to their host can carry them too. */
  readonly #following = new Map<string, Exchange[]>();
  readonly #protocols = new Cache<'chose http/1' | 'needs http/1' | 'only http/2'>(5000);
  readonly #waiting = new Map<Exchange, Route>();
  #sweeper: NodeJS.Timeout | undefined;

  constructor(limit?: number) {
    this.#limit = limit;
  }

  /** Sends the exchange on a connection that is ready, or else on a new one as soon as there is room for it. */
  send(route: Route, exchange: Exchange, leads = true): void {
    if (exchange.isOver) return;
    const ready = this.#ready.get(route.key)?.at(-1);
    // Timers do not run in a frozen Lambda, so the sweeper may not have seen it.
    if (ready && Date.now() - (this.#idle.get(ready) ?? Infinity) > IDLE_MS) {
      ready.close();
      return this.send(route, exchange, leads);
    }
    if (ready && (ready.isShared || exchange.resends === 0)) {
      this.#idle.delete(ready);
      if (!ready.isShared) this.#unlist(route.key, ready);
      exchange.start();
      return ready.send(exchange);
    }
    const isUnknown = leads && route.mayUseHttp2 && !this.#protocols.get(route.key);
    if (isUnknown && this.#following.get(route.key)?.push(exchange)) return exchange.start();
    if (!this.#makeRoom()) {
      exchange.suspend();
      return void this.#waiting.set(exchange, route);
    }
    void this.#open(route, exchange, isUnknown);
  }

  #isFull(): boolean {
    const limit = (this.#limit ??= socketAllowance());
    return this.#size >= (Date.now() < this.#shortage.until ? Math.min(limit, this.#shortage.limit) : limit);
  }

  #makeRoom(): boolean {
    while (this.#isFull()) {
      const [oldest] = this.#idle.keys();
      if (!oldest) return false;
      oldest.close();
    }
    return true;
  }

  async #open(route: Route, exchange: Exchange, isFirst: boolean): Promise<void> {
    const { key, url } = route;
    const dialling = new AbortController();
    const followers: Exchange[] = [];
    if (isFirst) this.#following.set(key, followers);
    this.#size++;
    exchange.start();
    exchange.flow = { cancel: () => dialling.abort() };
    const known = this.#protocols.get(key);
    const avoidsHttp2 = route.prefersHttp1 ? known !== 'only http/2' : known === 'needs http/1';
    let socket: Socket | undefined;
    try {
      socket = await route.dial(route.mayUseHttp2 && !avoidsHttp2, dialling.signal);
      this.#lastOpenedAt = Date.now();
    } catch (error) {
      this.#size--;
      this.#wake();
      if (avoidsHttp2 && isProtocolRefused((error as Error).cause)) {
        // One malformed answer must not cost the other pages of a server that speaks nothing else.
        this.#protocols.set(key, 'only http/2');
        followers.push(exchange);
      } else if (!isShortage(error) || !this.#waitOutShortage(route, exchange)) exchange.fail(error);
    }
    if (isFirst) this.#following.delete(key);
    if (socket) {
      const isHttp2 = (socket as TLSSocket).alpnProtocol === 'h2';
      if (!isHttp2 && route.mayUseHttp2 && !this.#protocols.get(key)) this.#protocols.set(key, 'chose http/1');
      const keeper = this.#keeperFor(route);
      const connection = isHttp2
        ? new Http2Connection(socket, url.origin, keeper)
        : new Http1Connection(socket, keeper, url.port === '');
      if (exchange.isOver || (isHttp2 && this.#ready.get(key)?.at(-1)?.isShared)) {
        connection.close();
        this.send(route, exchange);
      } else {
        if (isHttp2) this.#list(key, connection);
        connection.send(exchange);
      }
    }
    for (const follower of followers) this.send(route, follower, false);
  }

  /** Gives descriptors back and has the request try again. It gives up only if no socket at all could be had for long. */
  #waitOutShortage(route: Route, exchange: Exchange): boolean {
    const now = Date.now();
    if (now >= this.#shortage.until) this.#lastOpenedAt = now;
    if (this.#size === 0 && now - this.#lastOpenedAt > SHORTAGE_MS) return false;
    this.#shortage = { limit: Math.max(1, Math.floor(this.#size * 0.75)), until: now + SHORTAGE_MS };
    this.closeIdle();
    exchange.suspend();
    setTimeout(() => this.send(route, exchange), SHORTAGE_PAUSE_MS);
    return true;
  }

  #keeperFor(route: Route): Keeper {
    return {
      idle: (connection) => {
        if (!connection.isShared) this.#list(route.key, connection);
        this.#idle.set(connection, Date.now());
        if (!this.#sweeper) this.#sweeper = setInterval(() => this.#sweep(), IDLE_MS / 3).unref();
        this.#wake();
      },
      retired: (connection) => this.#unlist(route.key, connection),
      closed: (connection) => {
        this.#unlist(route.key, connection);
        this.#idle.delete(connection);
        this.#size--;
        this.#wake();
      },
      avoidHttp2: () => {
        if (this.#protocols.get(route.key) !== 'only http/2') this.#protocols.set(route.key, 'needs http/1');
      },
      resend: (exchange) => {
        exchange.resends++;
        exchange.flow = undefined;
        this.send(route, exchange);
      },
    };
  }

  #list(key: string, connection: Connection): void {
    if (!this.#ready.get(key)?.push(connection)) this.#ready.set(key, [connection]);
  }

  #unlist(key: string, connection: Connection): void {
    const ready = this.#ready.get(key);
    const at = ready?.lastIndexOf(connection) ?? -1;
    if (at < 0) return;
    if (ready!.length === 1) this.#ready.delete(key);
    else ready!.splice(at, 1);
  }

  /** Lets waiting requests go, once the connection that made room for them has finished what it is doing. */
  #wake(): void {
    if (this.#waiting.size === 0) return;
    queueMicrotask(() => {
      for (const [exchange, route] of this.#waiting) {
        if (!(exchange.resends === 0 && this.#ready.has(route.key)) && !this.#makeRoom()) return;
        this.#waiting.delete(exchange);
        this.send(route, exchange);
      }
    });
  }

  closeIdle(): void {
    for (const connection of this.#idle.keys()) connection.close();
  }

  #sweep(): void {
    for (const [connection, since] of this.#idle) if (Date.now() - since > IDLE_MS) connection.close();
  }
}
