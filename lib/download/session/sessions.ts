import { sha1 } from '../../base/hash.ts';
import { throughPort } from '../../model/request/errors.ts';
import { sleep, uniqueToken } from '../../ports/clock.ts';
import type { Key } from '../../ports/ledger.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import { readEntry, updateEntry } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import { BuiltInRetry } from '../middleware/retry.ts';
import type { LoginHeaders } from './login-headers.ts';
import type { SharedReads } from './shared-reads.ts';

/** The state of one cookie jar's login, which all workers share. */
export interface Session {
  /** New for each login, from the moment that it begins. Empty before the first. */
  readonly id: string;
  /** The last login that ran to its end. Its copy of the jar is the one in use. */
  readonly login?: string;
  /** Epoch milliseconds until which a worker is logging in, or trying its new session. It runs out if that worker dies. */
  readonly leaseUntil: number;
  /** Logins in a row after which no request that was turned away has got in, and when the last ended. */
  readonly unproven: number;
  readonly endedAt: number;
  /** Whether any login has worked. */
  readonly hasWorked?: boolean;
  /** Whether a request has been turned away both before a login and after it. */
  readonly hasFailed?: boolean;
  /** The URL of a page that needs a login and got in, by which to tell whether a session is alive. */
  readonly witness?: string;
  /** Hashes of the URLs that end the session. */
  readonly exits?: readonly string[];
  /** The digest of the URL that the last login was for. Its getting in is proof, even on a retry or after a crash. */
  readonly cause?: string;
  /** What the last login threw. */
  readonly error?: string;
  /** What it returned. */
  readonly headers?: LoginHeaders;
}

export type LoginOutcome = Pick<Session, 'error' | 'headers'>;

const NONE: Session = { id: '', leaseUntil: 0, unproven: 0, endedAt: 0 };
const LEASE_MS = 15_000;
const POLL_MS = 200;

/** The logins of one crawl, each with a lock. */
export class Sessions {
  readonly #ports: WorkerPorts;
  readonly #crawl: string;
  readonly #reads: SharedReads;
  readonly #polls = new Map<string, Promise<Session>>();

  constructor(ports: WorkerPorts, crawl: string, reads: SharedReads) {
    this.#ports = ports;
    this.#crawl = crawl;
    this.#reads = reads;
  }

  #key(jar: string): Key {
    return { partition: crawlPartition(this.#crawl, 'cookies'), sort: `login ${sha1(jar)}` };
  }

  async read(jar: string): Promise<Session> {
    return (await throughPort(readEntry<Session>(this.#ports.ledger, this.#key(jar))))?.value ?? NONE;
  }

  /** Changes the session unless another login has begun since. Gives it as it then stands. */
  async update(jar: string, id: string, change: (session: Session) => Partial<Session> | undefined): Promise<Session> {
    const update = updateEntry<Session>(this.#ports, this.#key(jar), (session = NONE) => {
      const changes = session.id === id ? change(session) : undefined;
      return changes && { ...session, ...changes };
    });
    return (await throughPort(update).finally(() => this.#reads.expire())) ?? NONE;
  }

  /** Whether a later login has begun. Requests that ask at one moment share a read. */
  async isOutdated(jar: string, { id }: Session): Promise<boolean> {
    this.#reads.expire();
    return ((await this.#reads.get<Session>(this.#key(jar)))?.value ?? NONE).id !== id;
  }

  /** The session, once nobody is logging in. */
  async settled(jar: string, known?: Session): Promise<Session> {
    const { clock } = this.#ports;
    let session = known ?? (await this.#reads.get<Session>(this.#key(jar)))?.value ?? NONE;

    while (session.leaseUntil > clock.now()) {
      if (this.#ports.remainingMs() < LEASE_MS) throw new BuiltInRetry('login', { delayMs: LEASE_MS });
      let poll = this.#polls.get(jar);
      if (!poll) {
        poll = sleep(clock, POLL_MS)
          .then(() => this.read(jar))
          .finally(() => this.#polls.delete(jar));
        this.#polls.set(jar, poll);
      }
      session = await poll;
    }
    return session;
  }

  /**
   * Replaces the session `expired` by running `logIn`, unless another request has got there first.
   * `logIn` gives its headers, or the reason if it failed. If it throws it was only interrupted, and does not count.
   * If the login was this call's, nobody else gets its session until `release` is called.
   */
  async renew(
    jar: string,
    expired: Session,
    cause: string,
    logIn: (id: string) => Promise<LoginOutcome>,
  ): Promise<{ session: Session; release?: () => Promise<unknown> }> {
    const { clock } = this.#ports;
    const id = uniqueToken(clock);
    const lease = (): Partial<Session> => ({ leaseUntil: clock.now() + LEASE_MS });
    let session = await this.update(jar, expired.id, () => ({ id, hasFailed: expired.hasFailed, ...lease() }));
    if (session.id !== id) return { session: await this.settled(jar, session) };

    let extending: Promise<unknown> | undefined;
    let cancel = clock.after(LEASE_MS / 3, function extend() {
      // If this fails the lease runs out, and at worst there is a second login.
      extending = extendLease().catch(() => {});
      cancel = clock.after(LEASE_MS / 3, extend);
    });
    const extendLease = (): Promise<Session> =>
      this.update(jar, id, ({ leaseUntil }) => (leaseUntil > 0 ? lease() : undefined));
    const release = async (): Promise<Session> => {
      cancel();
      await extending;
      return this.update(jar, id, ({ leaseUntil }) => (leaseUntil > 0 ? { leaseUntil: 0 } : undefined));
    };
    try {
      const { error, headers } = await logIn(id);
      const outcome = { login: id, cause, error, headers, unproven: session.unproven + 1, endedAt: clock.now() };
      session = await this.update(jar, id, () => outcome);
      return { session: session.id === id ? session : await this.settled(jar, session), release };
    } catch (error) {
      await release();
      throw error;
    }
  }
}
