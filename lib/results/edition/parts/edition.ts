import { toError } from '../../../base/errors.ts';
import { linesIn } from '../../../base/line-bytes.ts';
import type { Store } from '../../../ports/store.ts';
import { fromRaw } from '../../files/json-line.ts';
import { currentPrefix } from '../../files/latest.ts';
import { unzip } from '../../files/lines.ts';
import { RESULTS_PREFIX } from '../../files/names.ts';
import { DamagedFiles } from '../../files/reading.ts';

// An edition is all that a spider knows of its site as of its last published crawl: its pages, and each table's rows.
// Every page and row has an id in hex, which gives it one of a fixed number of slots, and a part is a file that holds a
// range of slots. No file is ever changed: the next edition names new parts for those that its crawl touched.

export const SLOTS = 2 ** 14;
export const ID_DIGITS = 20;

const hexAt = (text: string, at: number): number => (text.charCodeAt(at) & 15) + 9 * (text.charCodeAt(at) >> 6);

/** The slot of any text that starts with an id. */
export const slotOf = (text: string): number =>
  (hexAt(text, 0) << 10) | (hexAt(text, 1) << 6) | (hexAt(text, 2) << 2) | (hexAt(text, 3) >> 2);

/** Its first slot, and its name. It ends where the next part starts, and has no name if it is empty. */
export type Part = readonly [from: number, name: string];

/** The pages, whose `table` is empty, or the rows of one table. */
export interface Shelf {
  readonly table: string;
  /** The fields from which its rows' ids were made. */
  readonly key: readonly string[];
  readonly parts: readonly Part[];
}

export interface Edition {
  readonly spider: string;
  /** A digest of its crawl, and a count of the editions so far. The parts that it added start with it. */
  readonly name: string;
  /** The pages come first. A table keeps its place from one edition to the next. */
  readonly shelves: readonly Shelf[];
  /** Pages that have had too many rows to hold in memory together. */
  readonly large: readonly string[];
  /** The files of the edition before that it has no use for. They stay a while, for queries that are under way. */
  readonly retired: readonly string[];
}

/** How many editions its spider has had, with this one. */
export const editionNumber = (name = ''): number => Number(name.split('-')[1] ?? 0);

export const emptyShelf = (table: string, key: readonly string[] = []): Shelf => ({ table, key, parts: [[0, '']] });

export function shelfPrefix(spider: string, table: string): string {
  return table ? currentPrefix(table, spider) : `${RESULTS_PREFIX}dragline.editions/${spider}/`;
}

export const partKey = (spider: string, table: string, name: string): string =>
  `${shelfPrefix(spider, table)}${name}-part.jsonl.gz`;

export const editionKey = (spider: string, name: string): string => `${shelfPrefix(spider, '')}${name}.json.gz`;

export const partNames = ({ parts }: Shelf): string[] => parts.flatMap(([, name]) => name || []);

export function filesOf({ spider, name, shelves }: Edition): string[] {
  const parts = shelves.flatMap((shelf) => partNames(shelf).map((part) => partKey(spider, shelf.table, part)));
  return name ? [editionKey(spider, name), ...parts] : parts;
}

/** A file that is not there counts as empty: that is how a user gets rid of a table, or of a damaged file. */
async function readFile(store: Store, key: string, mayOffload?: boolean): Promise<Buffer | undefined> {
  const bytes = await store.get(key);
  try {
    return bytes && (await unzip(bytes, mayOffload));
  } catch (error) {
    throw new DamagedFiles([{ key, why: toError(error).message }]);
  }
}

export async function readEdition(store: Store, spider: string, name = ''): Promise<Edition> {
  const text = name && (await readFile(store, editionKey(spider, name)))?.toString();
  return text ? (JSON.parse(text) as Edition) : { spider, name, shelves: [emptyShelf('')], large: [], retired: [] };
}

/** A part's lines are JSON, and each is this and then an entry, which thus starts with its id. */
export const lineStart = (part: string): string => `{"dragline_version":"${part}","dragline_id":"`;

/** Rows are raw text. */
export const encodingOf = (table: string): 'utf8' | 'latin1' => (table ? 'latin1' : 'utf8');

/** They are in the order of their slots. */
export async function readEntries(
  store: Store,
  spider: string,
  table: string,
  part: string,
  mayOffload?: boolean,
): Promise<string[]> {
  const bytes = part && (await readFile(store, partKey(spider, table, part), mayOffload));
  const entries = bytes ? linesIn(bytes, lineStart(part).length) : [];
  return encodingOf(table) === 'utf8' ? entries.map(fromRaw) : entries;
}
