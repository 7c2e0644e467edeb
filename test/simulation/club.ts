import type { Request, Spider } from 'dragline';
import { SharedJars } from '../../lib/download/session/shared-jars.ts';
import { SharedReads } from '../../lib/download/session/shared-reads.ts';
import type { Ports } from '../../lib/ports/ports.ts';
import { VirtualClock } from './clock.ts';
import { MemoryLedger } from './ports.ts';
import type { Answer } from './web.ts';

const LOGIN = 'http://a.test/login';

// The first cookie loads a library, which virtual time would not wait for.
const clock = new VirtualClock();
const ledger = new MemoryLedger(clock);
await new SharedJars({ ledger, clock } as unknown as Ports, 'none', new SharedReads(ledger)).store('jar', LOGIN, []);

/** A login before one host's pages. Each crawl needs one, and up to two of its sessions end after a few pages. */
export function randomClub(random: () => number) {
  /** By token, the pages that it is still good for. */
  const sessions = new Map<string, number>();
  let shortOnes = Math.floor(random() * 3);
  const club = {
    logins: 0,
    /** Undefined if the request may have its page. */
    guard({ href, origin }: URL, { headers }: Request): Answer | undefined {
      if (href === LOGIN) {
        const token = `session=${++club.logins}`;
        sessions.set(token, shortOnes-- > 0 ? 2 + Math.floor(random() * 3) : Infinity);
        return { headers: { 'set-cookie': token } };
      }
      if (origin !== new URL(LOGIN).origin) return undefined;
      const token = headers?.Cookie as string;
      const left = sessions.get(token);
      return left ? void sessions.set(token, left - 1) : { status: 401 };
    },
    login: {
      isLoggedOut: ({ status }) => status === 401,
      logIn: (fetch) => fetch(LOGIN, { method: 'POST' }).then(() => {}),
    } satisfies Spider['login'],
  };
  return club;
}
