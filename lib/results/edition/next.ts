import type { Plan } from '../../model/crawl.ts';
import { MODE_TYPES } from '../../model/document.ts';
import { allFinished } from '../../base/concurrency.ts';
import { resultsPrefix } from '../files/names.ts';
import type { Draft, ShelfDraft } from './draft.ts';
import { type Edition, filesOf, ID_DIGITS, partKey, partNames } from './parts/edition.ts';
import { gatherMoved, gatherRequests, gatherRows } from './gather.ts';
import { weigh } from './judge.ts';
import { type Crawled, type Page, pageEntry, pageIn, settlePage, tableIn, type Verdict, type Visit } from './pages.ts';
import { addTo } from './parts/pile.ts';
import { changeLine, difference, isKeyed, type Row, rowEntry, rowIn, settleRows, sourceOf } from './rows.ts';
import { closeSurvey, nodeOf, surveyPage } from './survey.ts';
import { visitsIn } from './visits.ts';
import { type Settle, stepsOf, toParts, zipLines } from './parts/walk.ts';

// Works out the next edition: each page that the crawl touched or its scope holds is settled, which gives verdicts on
// its rows, and then each id of a row that has a verdict. Only the parts that change are written.

/** A part holds this share of what may be in memory, and no more than is quick to write again for one row. */
const PARTS_IN_MEMORY = 4;
const MAX_PART_BYTES = 2 ** 20;

/** Whether the crawl went wherever its start leads, failures aside. */
export const isThorough = ({ crawl, sources }: Draft): boolean =>
  crawl.finish!.reason === 'finished' && !sources.plan.isSelective;

/** The tables of the built-in spider's other modes. */
export const unaskedTables = ({ tables }: Plan): string[] =>
  MODE_TYPES.map(({ table }) => table).filter((name) => !tables.some(({ table }) => table === name));

function crawledOf(draft: Draft): Crawled {
  const { crawl, sources, state } = draft;
  const { isInDoubt, failed, blocked } = state.survey;
  const { startedAt } = sources.crawls[0]!;
  // A limit's cut is no miss, and a retry's miss was counted with the crawl that it completes.
  const isNoMiss = (sources.scope.startedAt ?? 0) >= startedAt;
  return {
    scope: sources.plan.scope,
    unasked: unaskedTables(sources.plan),
    startedAt,
    isThorough: isThorough(draft),
    missing: crawl.finish!.reason !== 'finished' || (isInDoubt && isNoMiss) ? 'waits' : isInDoubt ? 'counts' : 'goes',
    movedTables: state.movedTables,
    hasFailed: (url) => failed.size > 0 && failed.has(nodeOf(url)),
    isBehind: (url) => blocked.size > 0 && blocked.has(nodeOf(url)),
  };
}

function eachPage(
  entries: readonly string[],
  lines: readonly string[],
  act: (id: string, known: Page | undefined, visit: Visit | undefined) => void,
): void {
  const visits = visitsIn(lines);
  for (const entry of entries) {
    const id = entry.slice(0, ID_DIGITS);
    act(id, pageIn(entry), visits.get(id));
    visits.delete(id);
  }
  for (const [id, visit] of visits) act(id, undefined, visit);
}

function surveyPages(draft: Draft): Promise<void> {
  const { state, sources } = draft;
  const { shelf, pile } = state.shelves[0]!;
  const look: Settle = (entries, lines) => {
    eachPage(entries, lines, (id, known, visit) => {
      const isNewlyLarge = state.large.has(id) && !sources.base.large.includes(id);
      surveyPage(state.survey, sources.plan, [id, isNewlyLarge], known, visit);
    });
    return entries;
  };
  const plan = () => {
    for (const slot of isThorough(draft) ? (sources.scope.slots ?? []) : [])
      pile.sizes.set(slot, pile.sizes.get(slot) ?? 0);
    return state.needsSurvey ? stepsOf(shelf, pile, state.sortBytes) : [];
  };
  return draft.stage(plan, async (steps, done) => {
    for (const step of steps) await draft.settle(state.shelves[0]!, step, look).then(done);
    closeSurvey(state.survey);
  });
}

/** Writes a shelf's next parts. After each step, `changesOf` is given their bytes, and gives its files of changes. */
export function rewrite(
  draft: Draft,
  table: ShelfDraft,
  settle: Settle,
  changesOf: (parts: readonly Buffer[]) => readonly Buffer[] = () => [],
): Promise<void> {
  const { state, editor, crawl } = draft;
  const { store } = editor.ports;
  const { shelf, pile, replaced } = table;
  const size = Math.min(MAX_PART_BYTES, state.sortBytes / PARTS_IN_MEMORY);
  return draft.stage(
    () => stepsOf(shelf, pile, state.sortBytes),
    async (steps, done) => {
      for (const step of steps) {
        const files = new Map<string, Buffer>();
        for (const { piece, slots } of await draft.settle(table, step, settle)) {
          for (const { part, bytes } of toParts(piece.from, slots, size, () => draft.nextName())) {
            addTo(replaced, piece.part[0], part);
            if (bytes) files.set(partKey(crawl.spider, shelf.table, part[1]), bytes);
          }
        }
        for (const bytes of changesOf([...files.values()])) {
          state.changeFiles.push(`${resultsPrefix(shelf.table, crawl, 'changes')}${draft.nextName()}.jsonl.gz`);
          files.set(state.changeFiles.at(-1)!, bytes);
        }
        await allFinished(Array.from(files, ([key, bytes]) => store.put(key, bytes)));
        await done();
      }
      pile.held.clear();
    },
  );
}

function settlePages(draft: Draft, crawled: Crawled): Promise<void> {
  const { shelves, scopeSlots, forgotten } = draft.state;
  const byTable = new Map(shelves.map((each) => [each.shelf.table, each]));
  return rewrite(draft, shelves[0]!, (entries, lines, slot) => {
    const next: string[] = [];
    eachPage(entries, lines, (id, known, visit) => {
      const { page, verdicts, forget } = settlePage(id, known, visit, crawled);
      if (page) next.push(pageEntry(id, page));
      if (page?.seen[crawled.scope]) scopeSlots.add(slot);
      if (forget) forgotten.push(forget);
      for (const [home, verdict] of verdicts) {
        const table = tableIn(home);
        const start = (Number(home.slice(table.length)) * 4).toString(16).padStart(4, '0');
        draft.add(byTable.get(table)!, start + JSON.stringify(verdict));
      }
    });
    return next;
  });
}

/** One slot's rows by id, the edition's and the crawl's, with the verdicts on them by page. */
function rowsIn(entries: readonly string[], lines: readonly string[]) {
  const ids = new Map<string, [old: Row[], given: Row[]]>();
  const add = (row: Row, side: 0 | 1): unknown =>
    (ids.get(row.id) ?? ids.set(row.id, [[], []]).get(row.id)!)[side].push(row);
  const verdicts = new Map<string, Verdict>();
  for (const entry of entries) add(rowIn(entry), 0);
  for (const line of lines) {
    if (line[4] !== '{') continue;
    const verdict = JSON.parse(line.slice(4)) as Verdict;
    verdicts.set(verdict.page, verdict);
  }
  const earlier: [at: number, row: Row][] = [];
  for (const text of lines) {
    if (text[4] === '{') continue;
    const [id = '', page, write, day = '', line = ''] = text.split('\t', 5);
    const verdict = page === undefined ? undefined : verdicts.get(page);
    if (page === undefined) add(rowIn(text), 0);
    if (!verdict) continue;
    const row = { id, page: verdict.page, isShown: false, day, source: sourceOf(verdict.url), line };
    const at = verdict.others?.[write!];
    if (verdict.write === write) add(row, 1);
    else if (at !== undefined && isKeyed(row)) earlier.push([at, row]);
  }
  for (const [, row] of earlier.sort(([a], [b]) => b - a))
    if (!ids.get(row.id)?.[1].some(({ page }) => page === row.page)) add(row, 1);
  return { ids: ids.values(), verdicts };
}

function settleTable(draft: Draft, table: ShelfDraft, { missing }: Crawled): Promise<void> {
  const { crawl, sources, state } = draft;
  const isNew = partNames(table.shelf).length === 0 && !state.movedTables.includes(table.shelf.table);
  // Its changes are then its rows, and the same bytes serve as both.
  const isFirstFill = isNew && sources.crawls.length === 1 && state.survey.lacking.size === 0;
  const fields = isNew ? [] : (sources.plan.tables.find((each) => each.table === table.shelf.table)?.fields ?? []);
  const changes: string[] = [];
  const settle: Settle = (entries, lines) => {
    const next: string[] = [];
    const { ids, verdicts } = rowsIn(entries, lines);
    for (const [old, given] of ids) {
      const outcome = settleRows(old, given, verdicts, missing);
      weigh(table.evidence, fields, old, outcome, verdicts);
      const { kept } = outcome;
      const [before, after] = [
        old.filter(({ isShown }) => isShown),
        kept.length > 1 && isKeyed(kept[0]!) ? [kept[0]!] : kept,
      ];
      for (const [at, row] of kept.entries()) next.push(rowEntry(row, at < after.length));
      const [removed, added] = difference(before, after);
      const changed = Number(before.length === 1 && after.length === 1 && added.length === 1);
      const { counts } = table;
      table.counts = {
        added: counts.added + added.length - changed,
        changed: counts.changed + changed,
        removed: counts.removed + removed.length - changed,
      };
      for (const row of removed) changes.push(changeLine(row, crawl.id, 'removed', changed > 0));
      if (!isFirstFill) for (const row of added) changes.push(changeLine(row, crawl.id, 'added', changed > 0));
    }
    return next;
  };
  return rewrite(draft, table, settle, (parts) =>
    isFirstFill ? parts : changes.length > 0 ? [zipLines(changes.splice(0))] : [],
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
  for (const table of state.shelves.slice(1)) await settleTable(draft, table, crawled);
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
