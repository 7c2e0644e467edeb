import { sha1 } from '../../base/hash.ts';
import type { Sources } from './draft.ts';
import { lacksRows, mayBeBeaten, shelfIn, type Visit } from './pages.ts';
import { addTo } from './parts/pile.ts';

/** What has to be known of all a crawl's pages before any is settled. It holds only the pages that are out of the ordinary. */
export interface Survey {
  /** Whether a page failed or had an invalid item, so that a missing row or link may have moved onto it. */
  isInDoubt: boolean;
  /** URLs, as `nodeOf` gives them: those that failed, and those whose links are unknown. */
  readonly failed: Set<number>;
  readonly blocked: Set<number>;
  /** From a redirect's target to its source. */
  readonly redirects: Map<number, number[]>;
  /** To each page that was not reached, from where it last was. */
  readonly ways: Map<number, number[]>;
  /** By page, when the rows were fetched that it stands for and the edition lacks. */
  readonly lacking: Map<string, number>;
  /** The shelves with rows of a page that has become large, whose ids thus change. */
  readonly outgrown: Set<number>;
  /** The pages that `mayBeBeaten`, their `firsts`, and those of them that other pages have now won. */
  readonly stale: { readonly pages: Set<string>; readonly firsts: Set<string>; readonly beaten: Set<string> };
}

export const newSurvey = (): Survey => ({
  isInDoubt: false,
  failed: new Set(),
  blocked: new Set(),
  redirects: new Map(),
  ways: new Map(),
  lacking: new Map(),
  outgrown: new Set(),
  stale: { pages: new Set(), firsts: new Set(), beaten: new Set() },
});

/** A request's URL may have a fragment, which it lacks as a referrer. */
export const nodeOf = (url = ''): number => Number.parseInt(sha1(url.split('#', 1)[0]!).slice(0, 13), 16);

export function surveyPage(survey: Survey, { plan, crawls }: Sources, visit: Visit, isNewlyLarge: boolean): void {
  const { scope, depthLimit } = plan;
  const { id, known, asked, hasInvalid } = visit;
  if (mayBeBeaten(visit, scope, crawls[0]!.startedAt)) {
    if (asked) survey.stale.pages.add(id);
    for (const first of known!.firsts!) survey.stale.firsts.add(first);
  }
  const own = known?.seen[scope];
  const isReached = asked !== undefined && asked.outcome !== 'skipped';
  if (known?.location !== undefined && (!isReached || asked.outcome === 'failed' || asked.location !== undefined))
    addTo(survey.ways, nodeOf(known.url), nodeOf(known.location));
  if (!isReached && own?.from !== undefined) addTo(survey.ways, nodeOf(own.from), nodeOf(known!.url));
  if (asked?.isSpared) survey.blocked.add(nodeOf(known?.url ?? asked.url));
  if (!isReached) return;
  const hasFailed = asked.outcome === 'failed';
  survey.isInDoubt ||= hasFailed || hasInvalid === true;
  if (hasFailed) survey.failed.add(nodeOf(asked.url));
  if (asked.location !== undefined) addTo(survey.redirects, nodeOf(asked.location), nodeOf(asked.url));
  // A longer path may have claimed it first, which does not make what it leads to any deeper.
  const isCutOff = depthLimit > 0 && asked.depth! >= depthLimit && (own?.depth ?? depthLimit) < depthLimit;
  if (known && (hasFailed || isCutOff)) survey.blocked.add(nodeOf(known.url));
  if (asked.storedAt && lacksRows(known, asked)) survey.lacking.set(id, asked.storedAt);
  if (isNewlyLarge) for (const home of known?.homes ?? []) survey.outgrown.add(shelfIn(home));
}

/** Follows each failure to all that it hides. */
export function closeSurvey({ failed, blocked, redirects, ways }: Survey): void {
  for (const node of failed) for (const source of redirects.get(node) ?? []) failed.add(source);
  for (const node of failed) blocked.add(node);
  for (const node of blocked) for (const next of ways.get(node) ?? []) blocked.add(next);
  redirects.clear();
  ways.clear();
}
