import { allFinished } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import { listCrawls } from '../../state/crawls.ts';
import { openFiles, type StoredFile } from '../files/lines.ts';
import { type CrawlPlace, listFiles } from '../files/names.ts';
import { DamagedFiles } from '../files/reading.ts';
import { InvalidItem, RequestRow } from '../tables/tables.ts';
import type { Draft } from './draft.ts';
import { emptyShelf, partNames, readEntries, slotOf } from './parts/edition.ts';
import { addTo } from './parts/pile.ts';
import { BORROWED, homeOf, MOVED, type Written } from './pages.ts';
import { HEAD, idOf, pageOf, type Row, rowIn, timeOf } from './rows.ts';
import { askedIn } from './visits.ts';

// Reads a crawl's lines onto the piles of a draft.

/** A request whose page has this many items is large. */
const LARGE = 10_000;
/** Each home becomes a verdict, all of which a step holds. */
const HOME_BYTES = 200;
const ASKED_BYTES = 200;

/** A row that the crawl stored. Its `source` comes with its page's verdict. */
export interface Given extends Row {
  source: string;
  readonly copy: string;
}

interface Input {
  readonly key: string;
  readonly table: string;
  readonly day: string;
  readonly isBorrowed?: boolean;
}

type Reader = (line: string) => void;

async function inputsOf(draft: Draft, tables: readonly string[], crawls: readonly CrawlPlace[]): Promise<Input[]> {
  const list = async (table: string, crawl: CrawlPlace): Promise<Input[]> =>
    (await listFiles(draft.editor.ports.store, table, crawl)).map(({ key, day }) => ({ key, day, table }));
  return (await allFinished(tables.flatMap((table) => crawls.map((crawl) => list(table, crawl))))).flat();
}

async function readAll(
  draft: Draft,
  encoding: 'utf8' | 'latin1',
  list: () => Promise<Input[]>,
  readerOf: (input: Input) => { read: Reader; end?: () => void },
): Promise<void> {
  let files: AsyncGenerator<StoredFile> | undefined;
  for await (const [input, all] of draft.stage(list)) {
    // Where calls keep failing, each file that is read ahead is one more to get through before a step is saved.
    const { ports, isShaky } = draft.editor;
    if (!files || isShaky) files = openFiles(ports.store, isShaky ? [input.key] : all.map(({ key }) => key));
    const { read, end } = readerOf(input);
    for await (const lines of ((await files.next()).value as StoredFile).lines(encoding)) {
      try {
        for (const line of lines) read(line);
      } catch {
        // A large file's checksum is met only after its lines.
        throw new DamagedFiles([{ key: input.key, why: 'it has a garbled line' }]);
      }
      await draft.spillIfFull();
    }
    end?.();
  }
}

export function gatherRequests(draft: Draft): Promise<void> {
  const { state, sources } = draft;
  const hasInvalid = sources.crawls.some(({ finish }) => finish!.stats.items_invalid);
  const tables = hasInvalid ? [RequestRow.table, InvalidItem.table] : [RequestRow.table];
  let last = '';
  const readInvalid: Reader = (line) => {
    const page = pageOf(HEAD.exec(line)!);
    if (page !== last) draft.add(0, slotOf(page), { page: (last = page), hasInvalid: true });
    state.needsSurvey = true;
  };
  const readRequest: Reader = (line) => {
    const asked = askedIn(line);
    const { page, items, outcome, storedAt, url = '', referrer = '' } = asked;
    draft.add(0, slotOf(page), asked, ASKED_BYTES + url.length + referrer.length);
    if (items >= LARGE) state.large.add(page);
    state.needsSurvey ||= items >= LARGE || outcome !== 'answered' || storedAt !== undefined;
  };
  const list = (): Promise<Input[]> => inputsOf(draft, tables, sources.crawls);
  return readAll(draft, 'utf8', list, ({ table }) => ({
    read: table === RequestRow.table ? readRequest : readInvalid,
  }));
}

/** Puts back on their pile the rows of each table whose ids are no longer right. */
export async function gatherMoved(draft: Draft): Promise<void> {
  const { state, sources, editor, crawl } = draft;
  const plan = (): (readonly [shelf: number, part: string])[] =>
    state.shelves.flatMap((each, at) => {
      const { table, key } = each.shelf;
      const wanted = sources.plan.tables.find((declared) => declared.table === table)?.key ?? key;
      if (key.join() === wanted.join() && !state.survey.outgrown.has(at)) return [];
      const parts = partNames(each.shelf);
      each.shelf = emptyShelf(table, wanted);
      state.movedShelves.push(at);
      return parts.map((part) => [at, part] as const);
    });
  for await (const [[at, part]] of draft.stage(plan)) {
    const { table, key } = state.shelves[at]!.shelf;
    const pages = new Map<string, number[]>();
    for (const row of (await readEntries(editor.ports.store, crawl.spider, table, part)).map(rowIn)) {
      const id = idOf(row.line, row.page, key, state.large.has(row.page));
      draft.add(at, slotOf(id), { ...row, id }, row.line.length);
      addTo(pages, row.page, homeOf(at, slotOf(id)));
    }
    for (const [page, homes] of pages)
      draft.add(0, slotOf(page), { page, write: MOVED, copy: '', homes }, HOME_BYTES * homes.length);
  }
}

/** The crawls that may have stored the rows which the edition lacks. */
async function lendersOf({ state, editor, crawl }: Draft): Promise<CrawlPlace[]> {
  const times = [...state.survey.lacking.values()];
  const crawls = times.length > 0 ? await listCrawls(editor.ports.ledger) : [];
  return crawls.filter(
    ({ spider, startedAt, finish }) =>
      spider === crawl.spider && times.some((at) => startedAt <= at && at <= (finish?.at ?? Infinity)),
  );
}

/** Puts each row on its table's pile, and tells the pile of pages where each write's are. Its lines are side by side. */
export function gatherRows(draft: Draft): Promise<void> {
  const { state, sources } = draft;
  const tables = state.shelves.slice(1).map(({ shelf }) => shelf.table);
  const list = async (): Promise<Input[]> => [
    ...(await inputsOf(draft, tables, sources.crawls)),
    ...(await inputsOf(draft, tables, await lendersOf(draft))).map((input) => ({ ...input, isBorrowed: true })),
  ];
  const { lacking, stale } = state.survey;
  return readAll(draft, 'latin1', list, ({ key, table, day, isBorrowed }) => {
    const at = tables.indexOf(table) + 1;
    const { shelf } = state.shelves[at]!;
    // Two workers may each have copied a write to Parquet.
    const mark = key.endsWith('.parquet') ? sha1(key).slice(0, 6) : '';
    let open: Written | undefined;
    let write: string | undefined;
    const end = (): void => {
      if (!open) return;
      const { page, homes, firsts } = open;
      const length = HOME_BYTES * homes.length + 20 * (firsts?.length ?? 0);
      draft.add(0, slotOf(page), homes.length > 1 ? { ...open, homes: [...new Set(homes)] } : open, length);
    };
    const read: Reader = (line) => {
      const head = HEAD.exec(line)!;
      const page = pageOf(head);
      if (isBorrowed && lacking.get(page) !== timeOf(head[4]!)) return;
      const id = idOf(line, page, shelf.key, state.large.size > 0 && state.large.has(page));
      const slot = slotOf(id);
      const home = homeOf(at, slot);
      if (!open || write !== head[2]) {
        end();
        write = head[2]!;
        open = { page, write: isBorrowed ? BORROWED : write, copy: write + mark, homes: [home], firsts: undefined };
      } else if (open.homes.at(-1) !== home) open.homes.push(home);
      const row: Given = {
        id,
        page,
        misses: undefined,
        isShown: false,
        day,
        source: '',
        line: line.slice(1),
        copy: open.copy,
      };
      draft.add(at, slot, row, line.length);
      if (head[6] === undefined) return;
      for (const first of head[6].split(',')) {
        (open.firsts ??= []).push(first);
        if (stale.firsts.has(first) && !stale.pages.has(page)) stale.beaten.add(first);
      }
    };
    return { read, end };
  });
}
