import { allFinished } from '../base/concurrency.ts';
import { sha1 } from '../base/hash.ts';
import { signature } from '../base/json.ts';
import type { Crawl } from '../model/crawl.ts';
import type { Store } from '../ports/store.ts';
import { Draft, type Editor, OutOfTime } from '../results/edition/draft.ts';
import { type Edition, ID_DIGITS, readEdition, slotOf } from '../results/edition/parts/edition.ts';
import { editionOf, rewrite } from '../results/edition/next.ts';
import { homeOf, type Page, pageEntry, type Sighting } from '../results/edition/pages.ts';
import { HEAD, idOf, rowEntry, sourceOf, timeOf } from '../results/edition/rows.ts';
import { type Found, type Scope, scopeOf } from '../results/edition/scope.ts';
import { currentPrefix, type Latest, LATEST_PREFIX } from '../results/files/latest.ts';
import { toRaw } from '../results/files/json-line.ts';
import { openFiles } from '../results/files/lines.ts';
import { asDamage, listKeys } from '../results/files/reading.ts';
import type { Worker } from '../worker/worker.ts';

// Format 2 had no pages apart from its current rows: each line told of its own page.

/** `version` names the files of its current rows, and `keys` has each of their tables. */
type OldLatest = Omit<Latest, 'scope'> & { readonly version: string; readonly keys: Record<string, string[]> };

export interface History {
  readonly latest: OldLatest;
  readonly recent: readonly { readonly scope: string; readonly items: number; readonly tables?: Found }[];
}

interface OldPage extends Pick<Page, 'url' | 'memory'> {
  readonly id: string;
  readonly at: string;
  readonly seen: Record<string, number>;
  readonly isLarge?: boolean;
}

type Scopes = Map<string, { startedAt: number; slots: Set<number>; rows: Record<string, number> }>;

const LINE =
  /^\{"dragline_version":"[^"]*","dragline_shown":(\w+),"crawl_day":"([^"]*)","dragline_source":(\{.*?\}),(?="request_id":")/;
const USUAL_OF = 7;

export async function readOldLatest(store: Store): Promise<OldLatest[]> {
  const files = await allFinished((await listKeys(store, LATEST_PREFIX)).map((key) => store.get(key)));
  const texts = files.map((bytes) => Buffer.from(bytes!).toString());
  return texts
    .filter((text) => /^\{"spider":.*"keys":\{.*\}\}\n$/.test(text))
    .map((text) => JSON.parse(text) as OldLatest);
}

/** What one file says of a page. */
type Piece = Omit<Page, 'homes'> & { readonly id: string; stored: number; readonly homes: number[] };

function addPage(pages: Map<string, Piece>, piece: Piece): void {
  const known = pages.get(piece.id);
  if (!known) return void pages.set(piece.id, piece);
  for (const home of piece.homes) known.homes.push(home);
  known.stored = Math.max(known.stored, piece.stored);
}

/** Puts a file's rows, and what it says of their pages, on the draft's piles. */
async function gather(draft: Draft, shelf: number, key: string, scopes: Scopes, rename: (scope: string) => string) {
  const { state, editor } = draft;
  const { table, key: fields } = state.shelves[shelf]!.shelf;
  const pages = new Map<string, Piece>();
  for await (const file of openFiles(editor.ports.store, [key])) {
    await file.verify();
    for await (const texts of file.lines()) {
      for (const text of texts) {
        const [head, shown, day = '', source = ''] = LINE.exec(text)!;
        const { url, at, memory, isLarge = false, ...old } = JSON.parse(source) as OldPage;
        const [page, line] = [old.id.slice(0, ID_DIGITS), toRaw(text.slice(head.length))];
        const [id, isShown] = [idOf(line, page, fields, isLarge), shown === 'true'];
        draft.add(
          shelf,
          slotOf(id),
          rowEntry({ id, page, isShown, day, source: sourceOf(url), line }, isShown),
          text.length,
        );
        if (isLarge) state.large.add(page);
        const seen: Record<string, Sighting> = {};
        for (const [name, at] of Object.entries(old.seen).sort(([, a], [, b]) => a - b)) seen[rename(name)] = { at };
        for (const [name, { at }] of Object.entries(seen)) {
          const scope = scopes.get(name) ?? scopes.set(name, { startedAt: at, slots: new Set(), rows: {} }).get(name)!;
          scope.startedAt = Math.max(scope.startedAt, at);
          scope.slots.add(slotOf(page));
          scope.rows[table] = (Object.hasOwn(scope.rows, table) ? scope.rows[table]! : 0) + Number(isShown);
        }
        const [stored, homes] = [timeOf(HEAD.exec(line)![4]!), [homeOf(shelf, slotOf(id))]];
        addPage(pages, { id: page, url, at: timeOf(at), stored, memory, seen, homes });
      }
      await draft.spillIfFull();
    }
  }
  for (const [id, page] of pages) draft.add(0, slotOf(id), page, JSON.stringify(page).length);
}

/** Writes the parts of an edition that has a spider's current rows. Undefined if it has to go on later. */
export async function toEdition(
  { ports }: Worker,
  editor: Editor,
  { latest: { version, keys, ...latest }, recent }: History,
  crawls: readonly Crawl[],
): Promise<{ edition: Edition; scopes: Map<string, Scope>; latest: Latest } | undefined> {
  const { spider } = latest;
  const { store } = ports;
  // A scope's first digest was of all the arguments, and now leaves out the dates.
  const digests = new Map(
    crawls.map((crawl) => [
      sha1(signature(crawl.args)).slice(0, 8),
      scopeOf({ ...crawl, finish: {} } as Crawl, 0).series,
    ]),
  );
  const rename = (scope: string): string => (digests.get(scope.slice(0, 8)) ?? scope).slice(0, 8) + scope.slice(8);
  const tables = Object.entries(keys).map(([table, key]) => ({ table, key, fields: [] }));
  const plan = { scope: '', series: '', tables, guards: {}, depthLimit: 0 };
  const base = await readEdition(store, spider);
  const draft = await Draft.open(editor, {
    base,
    scope: {},
    plan,
    crawls: [{ spider, id: `_migration/${spider}` } as Crawl],
  });
  // These are saved with the draft.
  const noted = draft.state as { scopes?: Scopes; hasDamage?: boolean };
  const found = (noted.scopes ??= new Map() as Scopes);
  const listed = await allFinished(tables.map(({ table }) => listKeys(store, currentPrefix(table, spider))));
  const oldFiles = listed.map((all) => all.filter((key) => /=\d+-[\da-f]+-\d+\.jsonl\.gz$/.test(key)));
  try {
    const files = () =>
      oldFiles.flatMap((keys, at) =>
        keys.filter((key) => key.includes(`=${version}-`)).map((key) => [at, key] as const),
      );
    for await (const [[at, key]] of draft.stage(files)) {
      await gather(draft, at + 1, key, found, rename).catch((error: unknown) => {
        asDamage(error);
        noted.hasDamage = true;
        ports.log('WARNING', `${key} is damaged. Its rows are out of the current ones until a crawl finds them.`);
      });
    }
    await rewrite<Piece>(draft, 0, (_, pieces, next) => {
      const joined = new Map<string, Piece>();
      for (const piece of pieces) addPage(joined, piece);
      // Any page may then lack rows, which it takes from the crawl that stored them once it is found unchanged.
      for (const { id, homes, stored, ...page } of joined.values())
        next.push(pageEntry(id, { ...page, stored: noted.hasDamage ? 0 : stored, homes: [...new Set(homes)] }));
    });
    for (let at = 1; at <= tables.length; at++)
      await rewrite<string>(draft, at, (_, entries, next) => entries.forEach((entry) => next.push(entry)));
  } catch (error) {
    if (error instanceof OutOfTime) return undefined;
    throw error;
  }

  const scopes = new Map<string, Scope>(
    Array.from(found, ([id, scope]) => [id, { ...scope, slots: [...scope.slots] }]),
  );
  for (const { scope, items, tables: counts = { '': items } } of recent) {
    const known = scopes.get(rename(scope));
    scopes.set(rename(scope), { ...known, usual: [...(known?.usual ?? []), counts].slice(0, USUAL_OF) });
  }
  const [scope = ''] = [...found].sort(([, a], [, b]) => b.startedAt - a.startedAt)[0] ?? [];
  const edition = { ...editionOf(draft), retired: oldFiles.flat() };
  return { edition, scopes, latest: { ...latest, scope, edition: edition.name } };
}
