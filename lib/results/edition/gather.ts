import { allFinished } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import { listCrawls } from '../../state/crawls.ts';
import { openFiles } from '../files/lines.ts';
import { type CrawlPlace, listFiles } from '../files/names.ts';
import { DamagedFiles } from '../files/reading.ts';
import { InvalidItem, RequestRow } from '../tables/tables.ts';
import type { Draft } from './draft.ts';
import { emptyShelf, partNames, readEntries, slotOf } from './parts/edition.ts';
import { addTo } from './parts/pile.ts';
import { homeOf, MOVED } from './pages.ts';
import { HEAD, idOf, pageOf, type Row, rowIn, timeOf } from './rows.ts';
import type { WrittenHead } from './visits.ts';

// Reads a crawl's lines onto the piles of a draft.

/** A request whose page has this many items is large. */
const LARGE = /"items":\d{5}/;
const OUT_OF_THE_ORDINARY = /"outcome":"(?:failed|skipped)"(?!,"reason":"http (?:404|410)")|"dragline_stored":/;

/** Each home becomes a verdict, all of which a step holds. */
const HOME_BYTES = 200;

/** A row that the crawl stored. It has no `id` if that is its page's. `copy` is a digest of its file's key. */
export interface Given extends Pick<Row, 'day' | 'line'> {
  readonly id?: string;
  readonly copy: string;
}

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
  encoding: 'utf8' | 'latin1',
  list: () => Promise<Input[]>,
  readerOf: (input: Input) => { read: Reader; end?: () => void },
): Promise<void> {
  return draft.stage(list, async (inputs, done) => {
    const keys = inputs.map(({ key }) => key);
    let at = 0;
    for await (const file of openFiles(draft.editor.ports.store, keys)) {
      const { read, end } = readerOf(inputs[at++]!);
      for await (const lines of file.lines(encoding)) {
        try {
          for (const line of lines) {
            const head = HEAD.exec(line)!;
            read(line, pageOf(head), head);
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
    if (page !== last) draft.add(0, slotOf(page), { page: (last = page), hasInvalid: true });
    state.needsSurvey = true;
  };
  const readRequest: Reader = (line, page) => {
    draft.add(0, slotOf(page), line, line.length);
    const isLarge = LARGE.test(line);
    if (isLarge) state.large.add(page);
    state.needsSurvey ||= isLarge || OUT_OF_THE_ORDINARY.test(line);
  };
  const list = (): Promise<Input[]> => inputsOf(draft, tables, sources.crawls);
  return readAll(draft, 'utf8', list, ({ table }) => ({
    read: table === RequestRow.table ? readRequest : readInvalid,
  }));
}

/** Puts back on their pile the rows of each table whose ids are no longer right. */
export function gatherMoved(draft: Draft): Promise<void> {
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
  return draft.stage(plan, async (steps, done) => {
    for (const [at, part] of steps) {
      const { table, key } = state.shelves[at]!.shelf;
      const pages = new Map<string, number[]>();
      for (const row of (await readEntries(editor.ports.store, crawl.spider, table, part)).map(rowIn)) {
        const id = idOf(row.line, row.page, key, state.large.has(row.page));
        draft.add(at, slotOf(id), { ...row, id }, row.line.length);
        addTo(pages, row.page, homeOf(at, slotOf(id)));
      }
      for (const [page, homes] of pages)
        draft.add(0, slotOf(page), { page, request: MOVED, write: '', at: 0, homes }, HOME_BYTES * homes.length);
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
    const copy = sha1(key).slice(0, 6);
    let open: { page: string; write?: string; written: WrittenHead } | undefined;
    const end = (): void => {
      if (!open) return;
      const { page, written } = open;
      const { head, homes, firsts } = written;
      const length = head.length + HOME_BYTES * (homes.length - 1) + 20 * (firsts?.length ?? 0);
      draft.add(0, slotOf(page), homes.length > 1 ? { ...written, homes: [...new Set(homes)] } : written, length);
      open = undefined;
    };
    const read: Reader = (line, page, head) => {
      if (isBorrowed && lacking.get(page) !== timeOf(head[4]!)) return;
      const id = idOf(line, page, shelf.key, state.large.size > 0 && state.large.has(page));
      const slot = slotOf(id);
      const home = homeOf(at, slot);
      const row: Given = { id: id === page ? undefined : id, day, copy, line: line.slice(1) };
      draft.add(at, slot, row, line.length);
      if (open?.page !== page || open.write !== head[2]) end();
      else if (open.written.homes.at(-1) !== home) open.written.homes.push(home);
      open ??= { page, write: head[2], written: { head: head[0], copy, isBorrowed, homes: [home], firsts: undefined } };
      if (head[6] === undefined) return;
      for (const first of head[6].split(',')) {
        (open.written.firsts ??= []).push(first);
        if (stale.firsts.has(first) && !stale.pages.has(page)) stale.beaten.add(first);
      }
    };
    return { read, end };
  });
}
