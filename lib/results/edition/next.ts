import type { Plan } from '../../model/crawl.ts';
import { MODE_TYPES } from '../../model/document.ts';
import { allFinished } from '../../base/concurrency.ts';
import { resultsPrefix } from '../files/names.ts';
import { type Draft, isThorough, type ShelfDraft } from './draft.ts';
import { type Edition, filesOf, lineStart, partKey, partNames, slotOf, SLOTS } from './parts/edition.ts';
import { gatherMoved, gatherRequests, gatherRows, type Given } from './gather.ts';
import { weigher } from './judge.ts';
import { type Crawled, pageEntry, settlePage, shelfIn, type Verdict } from './pages.ts';
import { addTo, letGo } from './parts/pile.ts';
import { changeLine, difference, firstsOf, isKeyed, type Row, rowEntry, rowIn, settleRows, sourceOf } from './rows.ts';
import { closeSurvey, nodeOf, surveyPage } from './survey.ts';
import { type PageNews, visitsIn } from './visits.ts';
import { inParts, type Settle, stepsOf, zipLines } from './parts/walk.ts';

// Works out the next edition: each page that the crawl touched or its scope holds is settled, which gives verdicts on
// its rows, and then each id of a row that has a verdict. Only the parts that change are written.

/** A part holds this share of what may be in memory, and no more than is quick to write again for one row. */
const PARTS_IN_MEMORY = 4;
const MAX_PART_BYTES = 2 ** 20;

/** The tables of the built-in spider's other modes. */
export const unaskedTables = ({ tables }: Plan): string[] =>
  MODE_TYPES.map(({ table }) => table).filter((name) => !tables.some(({ table }) => table === name));

function crawledOf(draft: Draft): Crawled {
  const { crawl, sources, state } = draft;
  const { isInDoubt, failed, blocked, stale } = state.survey;
  const { startedAt } = sources.crawls[0]!;
  // A limit's cut is no miss, and a retry's miss was counted with the crawl that it completes.
  const isNoMiss = (sources.scope.startedAt ?? 0) >= startedAt;
  return {
    scope: sources.plan.scope,
    unasked: unaskedTables(sources.plan).map((table) => state.shelves.findIndex(({ shelf }) => shelf.table === table)),
    startedAt,
    isThorough: isThorough(sources),
    missing: crawl.finish!.reason !== 'finished' || (isInDoubt && isNoMiss) ? 'waits' : isInDoubt ? 'counts' : 'goes',
    movedShelves: state.movedShelves,
    beaten: stale.beaten,
    hasFailed: (url) => failed.size > 0 && failed.has(nodeOf(url)),
    isBehind: (url) => blocked.size > 0 && blocked.has(nodeOf(url)),
    tell(homes, verdict) {
      for (const home of homes) draft.add(shelfIn(home), home % SLOTS, verdict, verdict.url?.length);
    },
    forget: (memory) => memory && state.forgotten.push(memory),
  };
}

async function surveyPages(draft: Draft): Promise<void> {
  const { state, sources } = draft;
  const pages = state.shelves[0] as ShelfDraft<PageNews>;
  const { shelf, pile } = pages;
  const look: Settle<PageNews> = (entries, news) => {
    for (const visit of visitsIn(entries, news))
      surveyPage(state.survey, sources, visit, state.large.has(visit.id) && !sources.base.large.includes(visit.id));
  };
  const plan = () => {
    for (const slot of isThorough(sources) || sources.scope.hasFirsts ? (sources.scope.slots ?? []) : [])
      pile.bytes[slot]!++;
    return state.needsSurvey ? stepsOf(shelf, pile, state.sortBytes) : [];
  };
  for await (const [step] of draft.stage(plan)) for await (const _ of draft.settle(pages, step, look));
  closeSurvey(state.survey);
}

/** Writes a shelf's next parts. After each step, `changesOf` is given their bytes, and gives its files of changes. */
export async function rewrite<T>(
  draft: Draft,
  at: number,
  settle: Settle<T>,
  changesOf: (parts: readonly Buffer[]) => readonly Buffer[] = () => [],
): Promise<void> {
  const { state, editor, crawl } = draft;
  const { store } = editor.ports;
  const own = state.shelves[at] as ShelfDraft<T>;
  const { table } = own.shelf;
  const size = Math.min(MAX_PART_BYTES, state.sortBytes / PARTS_IN_MEMORY);
  for await (const [step] of draft.stage(() => stepsOf(own.shelf, own.pile, state.sortBytes))) {
    const files = new Map<string, Buffer>();
    for await (const [piece, all] of draft.settle(own, step, settle)) {
      for (const [from, entries] of inParts(piece.from, all, size)) {
        const name = entries.length > 0 ? draft.nextName() : '';
        addTo(own.replaced, piece.part[0], [from, name]);
        if (name) files.set(partKey(crawl.spider, table, name), zipLines(table, entries, lineStart(name)));
      }
    }
    for (const bytes of changesOf([...files.values()])) {
      state.changeFiles.push(`${resultsPrefix(table, crawl, 'changes')}${draft.nextName()}.jsonl.gz`);
      files.set(state.changeFiles.at(-1)!, bytes);
    }
    await allFinished(Array.from(files, ([key, bytes]) => store.put(key, bytes)));
  }
  letGo(own.pile);
}

function settlePages(draft: Draft, crawled: Crawled): Promise<void> {
  const { state } = draft;
  return rewrite<PageNews>(draft, 0, (entries, news, next) => {
    for (const visit of visitsIn(entries, news)) {
      const page = settlePage(visit, crawled);
      if (page) next.push(pageEntry(visit.id, page));
      if (!page?.seen[crawled.scope]) continue;
      state.scopeSlots.add(slotOf(visit.id));
      if (page.firsts?.length) state.hasFirsts = true;
    }
  });
}

/** What the pile of a table holds. A plain row is one of the edition's own, which has moved. */
type RowNews = Verdict | Given | Row;

/** One slot's rows by id, the edition's and the crawl's, with the verdicts on them by page. */
function rowsIn(entries: readonly string[], news: readonly RowNews[]) {
  const ids = new Map<string, { old: Row[]; given: Row[] }>();
  const rowsOf = ({ id }: Row) => ids.get(id) ?? ids.set(id, { old: [], given: [] }).get(id)!;
  const verdicts = new Map<string, Verdict>();
  let times: Map<string | undefined, number> | undefined;
  let beaten: Set<string> | undefined;
  for (const one of news) {
    if (!('state' in one)) continue;
    if (one.earlier !== undefined) (times ??= new Map()).set(one.copy, one.earlier);
    if (one.isBeaten) (beaten ??= new Set()).add(one.page);
    if (one.earlier === undefined || verdicts.get(one.page)?.copy === undefined) verdicts.set(one.page, one);
  }
  for (const entry of entries) {
    const row = rowIn(entry);
    rowsOf(row).old.push(row);
  }
  const earlier: [at: number, row: Row][] = [];
  for (const row of news) {
    if ('state' in row) continue;
    if (!('copy' in row)) rowsOf(row).old.push(row);
    const verdict = verdicts.get(row.page);
    if (!verdict || !('copy' in row)) continue;
    row.source = sourceOf(verdict.url);
    const at = times?.get(row.copy);
    if (at === undefined && verdict.copy === row.copy) rowsOf(row).given.push(row);
    else if (at !== undefined && isKeyed(row)) earlier.push([at, row]);
  }
  for (const [, row] of earlier.length > 0 ? earlier.sort(([a], [b]) => b - a) : earlier)
    if (!rowsOf(row).given.some(({ page }) => page === row.page)) rowsOf(row).given.push(row);
  return { ids: ids.values(), verdicts, beaten };
}

function settleTable(draft: Draft, at: number, crawled: Crawled): Promise<void> {
  const { crawl, sources, state } = draft;
  const { shelf, evidence, counts } = state.shelves[at]!;
  const isNew = partNames(shelf).length === 0 && !state.movedShelves.includes(at);
  // Its changes are then its rows, and the same bytes serve as both.
  const isFirstFill = isNew && sources.crawls.length === 1 && state.survey.lacking.size === 0;
  const fields = isNew ? [] : (sources.plan.tables.find(({ table }) => table === shelf.table)?.fields ?? []);
  const weigh = weigher(evidence, fields);
  const changes: string[] = [];
  const settle: Settle<RowNews> = (entries, news, next) => {
    const { ids, verdicts, beaten } = rowsIn(entries, news);
    for (const { old, given } of ids) {
      const standing = beaten
        ? old.filter((row) => !beaten.has(row.page) || !firstsOf(row).some((first) => crawled.beaten.has(first)))
        : old;
      const outcome = settleRows(standing, given, verdicts, crawled.missing);
      weigh(old, outcome, verdicts);
      const { kept } = outcome;
      const before = old.filter(({ isShown }) => isShown);
      const after = kept.length > 1 && isKeyed(kept[0]!) ? [kept[0]!] : kept;
      for (let n = 0; n < kept.length; n++) next.push(rowEntry(kept[n]!, n < after.length));
      const found = difference(before, after);
      if (!found) continue;
      const { removed, added } = found;
      const isUpdate = before.length === 1 && after.length === 1;
      if (isUpdate) counts.changed++;
      else {
        counts.added += added.length;
        counts.removed += removed.length;
      }
      if (isFirstFill) continue;
      for (const row of removed) changes.push(changeLine(row, crawl.id, 'removed', isUpdate));
      for (const row of added) changes.push(changeLine(row, crawl.id, 'added', isUpdate));
    }
  };
  return rewrite(draft, at, settle, (parts) =>
    isFirstFill ? parts : changes.length > 0 ? [zipLines(shelf.table, changes.splice(0))] : [],
  );
}

/** Writes the parts of the next edition and the crawl's changes, none of which shows yet. It may throw `OutOfTime`. */
export async function nextEdition(draft: Draft): Promise<Edition> {
  const { state } = draft;
  await gatherRequests(draft);
  await surveyPages(draft);
  await gatherMoved(draft);
  await gatherRows(draft);
  const crawled = crawledOf(draft);
  await settlePages(draft, crawled);
  for (let at = 1; at < state.shelves.length; at++) await settleTable(draft, at, crawled);
  return editionOf(draft);
}

export function editionOf({ state, sources, name }: Draft): Edition {
  const shelves = state.shelves.map(({ shelf, replaced }) => ({
    ...shelf,
    parts: shelf.parts.flatMap((part) => replaced.get(part[0]) ?? [part]),
  }));
  const edition = { spider: sources.base.spider, name, shelves, large: [...state.large], retired: [] };
  const kept = new Set(filesOf(edition));
  return { ...edition, retired: filesOf(sources.base).filter((key) => !kept.has(key)) };
}
