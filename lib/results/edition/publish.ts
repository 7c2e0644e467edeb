import { gzipSync } from 'node:zlib';
import { allFinished } from '../../base/concurrency.ts';
import { UsageError } from '../../base/errors.ts';
import type { Changes, Crawl, Plan } from '../../model/crawl.ts';
import { sleep, uniqueToken } from '../../ports/clock.ts';
import type { Entry, Write } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { crawlKey } from '../../state/crawls.ts';
import { readEntry, untilWon, updateEntry } from '../../state/entries.ts';
import { forgetPages } from '../../state/incremental.ts';
import type { Latest } from '../files/latest.ts';
import { dayOf, resultsPrefix } from '../files/names.ts';
import { asDamage, DamagedFiles, listKeys } from '../files/reading.ts';
import { deleteUnneeded } from './cursors.ts';
import { Draft, draftPrefix, type Editor, isThorough, OutOfTime, type Sources, stemOf } from './draft.ts';
import { type Edition, editionKey, filesOf, readEdition, shelfPrefix } from './parts/edition.ts';
import { type Head, headKey, readHead, show, showIfLeft } from './head.ts';
import { objections } from './judge.ts';
import { nextEdition, unaskedTables } from './next.ts';
import { countOf, foundBy, readScope, type Scope, scopeKey, withRetried } from './scope.ts';

// Write, judge, publish. A crawl that succeeded writes the next edition beside the last, and one transaction then makes it
// the spider's and gives the crawl its counts. A crawl that loses that race starts again from the winner's edition.

/** The crawls that say what is usual. */
const USUAL_OF = 7;
/** Longer than the wait between two of a stack's sweeps. */
const TURN_MS = 180_000;
const WAIT_MS = 500;

/** What the transaction is to record. */
interface Outcome {
  readonly problems: readonly string[];
  readonly edition?: Edition;
  readonly changes?: Changes;
  readonly scope?: Scope;
}

function judge(draft: Draft, edition: Edition): Outcome {
  const { crawl, state, sources } = draft;
  const { plan, scope } = sources;
  const { startedAt } = sources.crawls[0]!;
  const tables = state.shelves.slice(1).map(({ shelf: { table }, evidence, counts }) => {
    const isCounted = isThorough(sources) && !unaskedTables(plan).includes(table);
    return {
      table,
      evidence,
      counts,
      unseen: isCounted ? 0 : Math.max(0, countOf(scope.rows, table) - evidence.before.shown),
    };
  });
  const raised = tables
    .filter(({ table }) => !crawl.accepted && plan.tables.some((declared) => declared.table === table))
    .flatMap(({ table, evidence, unseen }) => [...objections(plan, table, evidence, unseen)]);
  const agreed = scope.emptied && scope.emptied.startedAt !== startedAt ? scope.emptied.tables : [];
  const standing = raised.filter(({ table, isHeldOnce }) => !(isHeldOnce && agreed.includes(table)));
  if (standing.length > 0) {
    const emptied = raised.filter(({ isHeldOnce }) => isHeldOnce).map(({ table }) => table);
    const orNext = standing.every(({ isHeldOnce }) => isHeldOnce) ? ', or let the next crawl agree' : '';
    const where = plan.isOnStack ? ' --stack NAME' : '';
    const repair =
      crawl.spider === 'site'
        ? ''
        : ` If a selector has broken, "dragline repair ${crawl.spider}${where}" looks for a new one.`;
    const wayOn = `The crawl is held, and the current rows are as they were.${repair} If the site has really changed, run "dragline publish ${crawl.id}${where}"${orNext}. A spider's checks can move each guard.`;
    return {
      problems: [...standing.map(({ message }) => message), wayOn],
      scope: { ...scope, emptied: emptied.length > 0 ? { tables: emptied, startedAt } : undefined },
    };
  }
  const sum = (kind: 'added' | 'changed' | 'removed'): number => tables.reduce((n, { counts }) => n + counts[kind], 0);
  return {
    problems: [],
    edition,
    changes: {
      added: sum('added'),
      changed: sum('changed'),
      removed: sum('removed'),
      complete: isThorough(sources) && state.survey.failed.size === 0,
      tables: Object.fromEntries(tables.map(({ table, counts }) => [table, counts])),
    },
    scope: {
      usual: scope.usual,
      published: (scope.published ?? 0) + 1,
      startedAt: Math.max(startedAt, scope.startedAt ?? 0),
      hasFirsts: state.hasFirsts,
      slots: [...new Set([...state.scopeSlots, ...(isThorough(sources) ? [] : (scope.slots ?? []))])],
      rows: Object.fromEntries(tables.map(({ table, evidence, unseen }) => [table, evidence.after.shown + unseen])),
    },
  };
}

/** Removes what this crawl's drafts wrote, but for `kept`. Its changes would otherwise show twice. */
async function removeLeftovers({ editor, crawl, state }: Draft, kept: readonly string[]): Promise<void> {
  const { store } = editor.ports;
  const prefixes = state.shelves.flatMap(({ shelf: { table } }) => [
    shelfPrefix(crawl.spider, table) + stemOf(crawl),
    ...(table ? [resultsPrefix(table, crawl, 'changes')] : []),
  ]);
  const wanted = new Set(kept);
  const files = (await allFinished(prefixes.map((prefix) => listKeys(store, prefix)))).flat();
  await store.delete(files.filter((key) => !wanted.has(key)));
}

async function write(draft: Draft): Promise<Outcome> {
  const { store } = draft.editor.ports;
  const outcome = await nextEdition(draft).then(
    (edition) => judge(draft, edition),
    async (error: unknown): Promise<Outcome> => {
      if (error instanceof DamagedFiles) return { problems: [`It could not be published. ${error.message}`] };
      // A file that it had listed has since been compacted, so the next try must list them again.
      if (error instanceof UsageError) await store.delete([`${draftPrefix(draft.crawl.id)}state`]);
      throw error;
    },
  );
  const { edition } = outcome;
  if (edition) await store.put(editionKey(edition.spider, edition.name), gzipSync(JSON.stringify(edition)));
  // The saved state names files that are about to go, so `dragline publish` must not go on from it.
  else if (draft.hasFiles) await store.delete([`${draftPrefix(draft.crawl.id)}state`]);
  await removeLeftovers(draft, edition ? [...filesOf(edition), ...draft.state.changeFiles] : []);
  return outcome;
}

/** The scopes' entries after a crawl. One that was accepted, or completes another, replaces what that made usual. */
async function scopeWrites({ ledger }: Ports, { crawls, plan, scope }: Omit<Sources, 'base'>, outcome: Outcome) {
  const { spider, finish, accepted } = crawls.at(-1)!;
  const next = new Map(outcome.scope && [[plan.scope, outcome.scope]]);
  if (outcome.problems.length === 0 && finish!.reason !== 'stopped') {
    const series = next.get(plan.series) ?? (await readScope(ledger, spider, plan.series));
    const earlier = accepted ? [] : (series.usual ?? []).slice(Number(scope.startedAt === crawls[0]!.startedAt));
    next.set(plan.series, { ...series, usual: [foundBy(crawls), ...earlier].slice(0, USUAL_OF) });
  }
  return Array.from(next, ([id, value]) => ({ ...scopeKey(spider, id), value }));
}

/** False if another crawl was published first. */
function commit(
  ports: Ports,
  sources: Omit<Sources, 'base'>,
  from: string | undefined,
  outcome: Outcome,
): Promise<boolean> {
  const { ledger, clock } = ports;
  const { crawls, plan } = sources;
  const { id, spider, startedAt } = crawls.at(-1)!;
  const { problems, edition, changes = null } = outcome;
  return untilWon(ports, 'the edition', async () => {
    const [head, entry] = [
      await readHead(ports, spider),
      (await readEntry<Crawl>(ledger, crawlKey(id))) as Entry<Crawl>,
    ];
    const crawl = entry.value;
    // The transaction of an earlier round may have been applied though it was reported as failed.
    if (crawl.changes !== undefined) return true;
    if (outcome.scope && head.latest?.edition !== from) return false;
    const day = dayOf(startedAt);
    const own = {
      spider,
      crawl_id: id,
      crawl_day: day,
      started_at: new Date(startedAt).toISOString(),
      scope: plan.scope,
    };
    const latest: Latest = {
      ...(crawl.accepted ? { ...own, ...head.latest } : { ...head.latest, ...own }),
      ...(edition && { edition: edition.name, published_id: id, published_day: day }),
    };
    const tag = uniqueToken(clock);
    const value: Head = { latest, turn: head.turn?.crawl === id ? undefined : head.turn };
    const writes: Write[] = [
      { ...headKey(spider), tag, value, if: head.tag ? [head.tag] : 'absent' },
      {
        ...crawlKey(id),
        tag,
        value: { ...crawl, plan, changes, finish: { ...crawl.finish, problems } },
        if: [entry.tag],
      },
      ...(await scopeWrites(ports, sources, outcome)).map((each) => ({ ...each, tag })),
    ];
    return (await ledger.transact(writes)) || undefined;
  });
}

function takeTurn(ports: Ports, { spider, id }: Crawl): Promise<unknown> {
  const turn = { crawl: id, until: ports.clock.now() + TURN_MS };
  return updateEntry<Head>(ports, headKey(spider), (head) => head && { ...head, turn });
}

/** Whether a later crawl of the same scope has been published. */
export const isSuperseded = (scope: Scope, [first]: readonly Crawl[]): boolean =>
  (scope.startedAt ?? 0) > first!.startedAt;

/** The next visit comes at once, so one that only waits for another crawl takes a moment. */
const later = ({ clock }: Ports): Promise<undefined> => sleep(clock, WAIT_MS).then(() => undefined);

/** One try. Undefined if the crawl has to go on later, and false if it lost a race. */
async function attempt(editor: Editor, crawl: Crawl, plan: Plan): Promise<boolean | undefined> {
  const { ports } = editor;
  const { ledger, store, clock } = ports;
  const { latest, turn } = await readHead(ports, crawl.spider);
  const [crawls, scope] = [await withRetried(ledger, crawl), await readScope(ledger, crawl.spider, plan.scope)];
  const problems = crawl.accepted && !isSuperseded(scope, crawls) ? [] : crawl.finish!.problems;
  const end = (outcome: Outcome): Promise<boolean> => commit(ports, { crawls, plan, scope }, latest?.edition, outcome);
  if (problems.length > 0 || plan.isOff) return end({ problems });
  if (turn && turn.crawl !== crawl.id && turn.until > clock.now()) return later(ports);
  if (turn?.crawl === crawl.id) await takeTurn(ports, crawl);

  if (!(await showIfLeft(editor, latest))) return later(ports);
  const base = await readEdition(store, crawl.spider, latest?.edition).catch(asDamage);
  if (base instanceof DamagedFiles) return end({ problems: [`It could not be published. ${base.message}`] });
  const draft = await Draft.open(editor, { base, crawls, plan, scope });
  if (draft.hasFiles && draft.state.stages + draft.state.steps === 0) await takeTurn(ports, crawl);
  const outcome = await write(draft).catch((error: unknown) => {
    if (!(error instanceof OutOfTime)) throw error;
  });
  if (!outcome) return undefined;
  if (outcome.edition) {
    // Both are harmless if the race is then lost: no edition has these files, and forgetting costs a download.
    await deleteUnneeded(ports, crawl.spider, base.retired);
    await forgetPages(ledger, crawl.spider, draft.state.forgotten);
  }
  if (!(await end(outcome))) return false;
  if (draft.hasFiles) await store.delete(await listKeys(store, draftPrefix(crawl.id)));
  return true;
}

/**
 * Publishes a finished crawl, unless it has failed or is held. Gives it with its `changes` and any new problems, or
 * undefined if it has to go on later.
 */
export async function publish(editor: Editor, { id, spider }: Crawl, plan: Plan): Promise<Crawl | undefined> {
  for (;;) {
    const crawl = (await readEntry<Crawl>(editor.ports.ledger, crawlKey(id)))!.value;
    if (crawl.changes !== undefined) return (await show(editor, spider)) ? crawl : later(editor.ports);
    if ((await attempt(editor, crawl, plan)) === undefined) return undefined;
  }
}
