import { allFinished } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import { listCrawls } from '../../state/crawls.ts';
import { openFiles } from '../files/lines.ts';
import { type CrawlPlace, listFiles } from '../files/names.ts';
import { DamagedFiles } from '../files/reading.ts';
import { InvalidItem, RequestRow } from '../tables/tables.ts';
import type { Draft, ShelfDraft } from './draft.ts';
import { emptyShelf, ID_DIGITS, partNames, readEntries, slotOf } from './parts/edition.ts';
import { BORROWED, MOVED, type Written } from './pages.ts';
import { HEAD, idOf, rowEntry, rowIn, timeOf } from './rows.ts';
import { INVALID } from './visits.ts';

// Reads a crawl's lines onto the piles of a draft.

/** A request whose page has this many items is large. */
const LARGE = /"items":\d{5}/;
const OUT_OF_THE_ORDINARY = /"outcome":"(?:failed|skipped)"(?!,"reason":"http (?:404|410)")|"dragline_stored":/;

interface Input {
  readonly key: string;
  readonly table: string;
  readonly day: string;
  readonly isBorrowed?: boolean;
}

/** Takes a line, with its page's id and what `HEAD` found. */
type Reader = (line: string, page: string, head: RegExpExecArray) => void;

async function inputsOf(draft: Draft, tables: readonly string[], crawls: readonly CrawlPlace[]): Promise<Input[]> {
  const list = async (table: string, crawl: CrawlPlace): Promise<Input[]> =>
    (await listFiles(draft.editor.ports.store, table, crawl)).map(({ key, day }) => ({ key, day, table }));
  return (await allFinished(tables.flatMap((table) => crawls.map((crawl) => list(table, crawl))))).flat();
}

function readAll(
  draft: Draft,
  list: () => Promise<Input[]>,
  readerOf: (input: Input) => { read: Reader; end?: () => void },
): Promise<void> {
  return draft.stage(list, async (inputs, done) => {
    const keys = inputs.map(({ key }) => key);
    let at = 0;
    for await (const file of openFiles(draft.editor.ports.store, keys)) {
      const { read, end } = readerOf(inputs[at++]!);
      for await (const lines of file.lines()) {
        try {
          for (const line of lines) {
            const head = HEAD.exec(line)!;
            read(line, (head[5] ?? head[1]!).slice(0, ID_DIGITS), head);
          }
        } catch {
          // A large file's checksum is met only after its lines.
          throw new DamagedFiles([{ key: file.key, why: 'it has a garbled line' }]);
        }
        await draft.spillIfFull();
      }
      end?.();
      await done();
    }
  });
}

export function gatherRequests(draft: Draft): Promise<void> {
  const { state, sources } = draft;
  const hasInvalid = sources.crawls.some(({ finish }) => finish!.stats.items_invalid);
  const tables = hasInvalid ? [RequestRow.table, InvalidItem.table] : [RequestRow.table];
  let last = '';
  const readInvalid: Reader = (_, page) => {
    if (page !== last) draft.add(state.shelves[0]!, (last = page) + INVALID);
    state.needsSurvey = true;
  };
  const readRequest: Reader = (line, page) => {
    draft.add(state.shelves[0]!, page + line);
    const isLarge = LARGE.test(line);
    if (isLarge) state.large.add(page);
    state.needsSurvey ||= isLarge || OUT_OF_THE_ORDINARY.test(line);
  };
  const list = (): Promise<Input[]> => inputsOf(draft, tables, sources.crawls);
  return readAll(draft, list, ({ table }) => ({ read: table === RequestRow.table ? readRequest : readInvalid }));
}

/** Tells the pile of pages in which slots each write has rows. A write's lines are side by side. */
function writesOf(draft: Draft, table: string) {
  let open: { page: string; about: [request: string, write: string, at: number]; slots: Set<number> } | undefined;
  const end = (): void => {
    if (!open) return;
    const written: Written = [table, ...open.about, [...open.slots]];
    draft.add(draft.state.shelves[0]!, open.page + JSON.stringify(written));
    open = undefined;
  };
  const note = (id: string, page: string, request: string, write: string, at: string): void => {
    if (open?.page !== page || open.about[1] !== write) end();
    (open ??= { page, about: [request, write, timeOf(at)], slots: new Set() }).slots.add(slotOf(id));
  };
  return { note, end };
}

const shelfOf = ({ state }: Draft, table: string): ShelfDraft =>
  state.shelves.find(({ shelf }) => shelf.table === table)!;

/** Puts back on their pile the rows of each table whose ids are no longer right. */
export function gatherMoved(draft: Draft): Promise<void> {
  const { state, sources, editor, crawl } = draft;
  const plan = (): (readonly [table: string, part: string])[] =>
    state.shelves.slice(1).flatMap((each) => {
      const { table, key } = each.shelf;
      const wanted = sources.plan.tables.find((declared) => declared.table === table)?.key ?? key ?? [];
      if (key?.join() === wanted.join() && !state.survey.outgrown.has(table)) return [];
      const parts = partNames(each.shelf);
      each.shelf = emptyShelf(table, wanted);
      state.movedTables.push(table);
      return parts.map((part) => [table, part] as const);
    });
  return draft.stage(plan, async (steps, done) => {
    for (const [table, part] of steps) {
      const [to, writes] = [shelfOf(draft, table), writesOf(draft, table)];
      for (const row of (await readEntries(editor.ports.store, crawl.spider, table, part)).map(rowIn)) {
        const id = idOf(row.line, row.page, to.shelf.key!, state.large.has(row.page));
        draft.add(to, rowEntry({ ...row, id }, row.isShown));
        writes.note(id, row.page, MOVED, '', '');
      }
      writes.end();
      await done();
    }
  });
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

/** Puts each row on its table's pile, as its id, page, write, day and line with tabs between. */
export function gatherRows(draft: Draft): Promise<void> {
  const { state, sources } = draft;
  const tables = state.shelves.slice(1).map(({ shelf }) => shelf.table);
  const list = async (): Promise<Input[]> => [
    ...(await inputsOf(draft, tables, sources.crawls)),
    ...(await inputsOf(draft, tables, await lendersOf(draft))).map((input) => ({ ...input, isBorrowed: true })),
  ];
  return readAll(draft, list, ({ key, table, day, isBorrowed }) => {
    const [to, { note, end }] = [shelfOf(draft, table), writesOf(draft, table)];
    // Two workers may each have copied a write to Parquet.
    const copy = sha1(key).slice(0, 6);
    const read: Reader = (line, page, [, request, write, crawl, at = '']) => {
      if (isBorrowed && state.survey.lacking.get(page) !== timeOf(at)) return;
      const id = idOf(line, page, to.shelf.key!, state.large.has(page));
      draft.add(to, `${id}\t${page}\t${write}${copy}\t${day}\t${line.slice(1)}`);
      note(id, page, isBorrowed ? BORROWED : `${crawl} ${request}`, write + copy, at);
    };
    return { read, end };
  });
}
