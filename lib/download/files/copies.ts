import { sha1 } from '../../base/hash.ts';
import type { StoredFile } from '../../model/files/file.ts';
import { throughPort } from '../../model/request/errors.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Entry } from '../../ports/ledger.ts';
import { readEntry } from '../../state/entries.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { PATIENCE_MS, recheckAt, Wait } from '../../worker/frontier.ts';

/** What is known of the file at a path. It outlives the crawl that stored it. */
export interface Copy {
  readonly file: StoredFile;
  readonly kinds: readonly string[];
  /** The fingerprint of the request that it was stored for. */
  readonly source: string;
  /** The URL that sent it, after redirects, with the validators that it gave. */
  readonly from: string;
  readonly etag?: string;
  readonly lastModified?: string;
  /** The crawl in which a redirect last led to it. */
  readonly redirectedIn?: string;
  /** When the server last sent it or vouched for it. */
  readonly at: number;
  /** The last crawl to ask for it. */
  readonly crawl: string;
}

interface Held {
  readonly copy?: Copy;
  readonly claim?: { readonly at: number; readonly until: number };
}

/** What the holder of a path may do. */
export interface Holding {
  readonly copy: Copy | undefined;
  /** Comes before a download. Throws `Wait` if another worker is making it. */
  claim(host: string): Promise<void>;
  /** Comes before the file is replaced, so that a crash after that leaves no entry which describes the old one. */
  forget(): Promise<void>;
  keep(copy: Copy): Promise<void>;
}

/**
 * Lets one request at a time work on a path, so that several for one file make one download. In a process they take
 * turns. Workers with a time limit also claim the path in the ledger, until that limit; a local run makes no claim, as
 * one that it left when killed would hold up its own resume.
 */
export function copiesOf({ ports }: CrawlContext): <T>(path: string, act: (held: Holding) => Promise<T>) => Promise<T> {
  const { ledger, clock } = ports;
  const turns = new Map<string, Promise<unknown>>();

  async function hold<T>(path: string, act: (held: Holding) => Promise<T>): Promise<T> {
    const key = { partition: `file/${sha1(path)}`, sort: 'copy' };
    const found: Entry<Held> | undefined = await throughPort(readEntry<Held>(ledger, key));
    const tag = uniqueToken(clock);
    let own: Held = { copy: found?.value.copy };
    const write = async (value: Held, condition?: 'absent' | string[]): Promise<boolean> => {
      const [result] = await throughPort(ledger.put([{ ...key, tag, value, if: condition }]));
      const isWritten = result!.written || result!.current?.tag === tag;
      if (isWritten) own = value;
      return isWritten;
    };
    try {
      return await act({
        copy: own.copy,
        async claim(host) {
          const [now, leftMs, other] = [clock.now(), ports.remainingMs(), found?.value.claim];
          if (leftMs === Infinity) return;
          if (other && other.until > now) throw new Wait(host, Math.max(recheckAt(other.at, now), now + PATIENCE_MS));
          const claim = { at: now, until: now + leftMs };
          if (!(await write({ ...own, claim }, found ? [found.tag] : 'absent')))
            throw new Wait(host, now + PATIENCE_MS);
        },
        async forget() {
          if (own.copy) await write({ claim: own.claim });
        },
        async keep(copy) {
          // Under another tag: if this is applied and reported as failed, letting go of the claim must not undo it.
          await throughPort(ledger.put([{ ...key, tag: `${tag}-kept`, value: { copy } }]));
          own = { copy };
        },
      });
    } finally {
      if (own.claim) await write({ copy: own.copy }, [tag]);
    }
  }

  return (path, act) => {
    const result = (turns.get(path) ?? Promise.resolve()).then(() => hold(path, act));
    const turn: Promise<unknown> = result.catch(() => {}).then(() => turns.get(path) === turn && turns.delete(path));
    turns.set(path, turn);
    return result;
  };
}
