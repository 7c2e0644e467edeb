import { sha1 } from '../../base/hash.ts';
import type { Key, Ledger } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { listAll } from '../../state/entries.ts';
import { ignoreDamage } from '../files/reading.ts';
import { filesOf, readEdition } from './parts/edition.ts';

/** A place in the difference between two editions: a step, and the changes of it that lie before. */
export type Position = readonly [step: number, offset: number];

/** Some of the built-in spider's scopes, each with the table of its crawl's mode, or '' if it had none. */
export type Sites = Readonly<Record<string, string>>;

/** One delivery, of all that lies between a cursor's edition and this one. */
export interface Run {
  readonly token: string;
  readonly edition: string;
  readonly crawl: string;
  readonly position: Position;
  readonly sites?: Sites;
  /** How many crawls of these sites, or of the spider, had been published. */
  readonly published: number;
}

/** How far a destination has followed a spider's editions. Those that it names keep their files. */
export interface Cursor {
  readonly name: string;
  /** A digest of where it is and what it follows. With another, it starts from nothing. */
  readonly place?: string;
  /** Tells its runs from those that another folder or stack sends to the same place. */
  readonly sender?: string;
  /** If set, it gets the rows of these alone. */
  readonly sites?: Sites;
  /** The last run that it took whole. */
  readonly taken?: Run;
  /** It is finished before the next, as a half-sent change that was later undone would otherwise stay. */
  readonly sending?: Run;
  /** Its last place, until it has taken a run at this one, so that a mistyped address loses no change. */
  readonly former?: Pick<Cursor, 'place' | 'sender' | 'taken' | 'sending'>;
  /** The crawl or command for which it was last tried to the end. */
  readonly triedFor?: string;
  readonly failure?: { readonly message: string; readonly since: number; readonly notBefore?: number };
  /** Set while the last alert about it told of a failure. */
  readonly isAlerted?: boolean;
  readonly lease?: { readonly token: string; readonly until: number };
}

/** The editions whose files it needs. */
export const editionsOf = ({ taken, sending, former }: Cursor): string[] =>
  [taken, sending, former?.taken, former?.sending].flatMap((run) => run?.edition ?? []);

const partitionOf = (spider: string): string => `cursors/${spider}`;
export const cursorKey = (spider: string, name: string): Key => ({ partition: partitionOf(spider), sort: sha1(name) });

export async function listCursors(ledger: Ledger, spider: string): Promise<Cursor[]> {
  const cursors = (await listAll<Cursor>(ledger, partitionOf(spider))).map(({ value }) => value);
  return cursors.sort((a, b) => a.name.localeCompare(b.name));
}

/** Deletes those of these files of editions that no destination still needs. */
export async function deleteUnneeded({ ledger, store }: Ports, spider: string, keys: readonly string[]): Promise<void> {
  if (keys.length === 0) return;
  const names = (await listCursors(ledger, spider)).flatMap(editionsOf);
  const unneeded = new Set(keys);
  for (const name of new Set(names)) {
    // A destination cannot go on from a damaged edition, which must not keep crawls from being published.
    const edition = await readEdition(store, spider, name).catch(ignoreDamage);
    for (const key of edition ? filesOf(edition) : []) unneeded.delete(key);
  }
  await store.delete([...unneeded]);
}
