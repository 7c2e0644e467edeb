// Judges each page of a family by whether it brings anything new, and puts in doubt the links of one that does not. The
// fetch stage skips those once their family is given up. A page with a path of its own costs no ledger call.
import { Cache } from '../../base/collections.ts';
import { Semaphore } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import { type Mark, type Marks, marksOf } from '../../content/links/marks.ts';
import { type Descent, descentOf, type Variant, variantOf } from '../../content/links/traps.ts';
import { isAside, mayNameView, namesView } from '../../content/links/views.ts';
import type { PageJob, Trail } from '../../model/jobs.ts';
import { throughPort } from '../../model/request/errors.ts';
import { markupOf } from '../../model/web/sniff.ts';
import { documentOf, gatheringOf, type Response } from '../../spider/response/response.ts';
import { updateEntry } from '../../state/entries.ts';
import { ASIDE_PATIENCE, type Family, familyKey, PATIENCE } from '../../state/families.ts';
import { digestOf } from '../../state/incremental.ts';
import { expiryOf } from '../../state/retention.ts';
import type { BatchContext } from '../../worker/context.ts';

const REMEMBERED_MARKS = 50_000;
const REMEMBERED_FAMILIES = 2000;
/** A family's entry has this many marks, of this many characters. That keeps it under 6 KB. */
const SHARED_MARKS = 500;
const MARK_LENGTH = 7;
/** After this many fruitful pages in a row, a worker looks at only one in so many of a family's pages. */
const TRUSTED_AFTER = 16;
const SAMPLED = 16;
/** A series of dates is followed this far past its last find, however many other series share its family. */
const DATED_STEPS = 13;
/** A dated page with a figure that the last one lacked makes up for this many barren ones, as most days have no rain. */
const PARDONED = 8;
/** Pages that offer the same steps as the page above them, and nothing else, are hardly ever real. */
const DEEPER_PATIENCE = 3;

/** To forget any of this only makes a page seem new, so a crash costs requests and never a page. */
function memoryOf() {
  return {
    marks: new Cache<true>(REMEMBERED_MARKS),
    fruitful: new Cache<number>(REMEMBERED_FAMILIES),
    /** A worker's pages take turns at an entry, so that they do not conflict with each other. */
    turns: new Cache<Semaphore>(REMEMBERED_FAMILIES),
  };
}

const idOf = (family: string): string => sha1(family).slice(0, 16);

/** FNV-1a. */
function hashOf(text: string): string {
  let hash = 0x81_1c_9d_c5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01_00_01_93);
  return (hash >>> 0).toString(36).padStart(MARK_LENGTH, '0');
}

async function change(batch: BatchContext, id: string, next: (family?: Family) => Family | undefined): Promise<void> {
  const { turns } = batch.once(memoryOf);
  const turn = turns.get(id) ?? new Semaphore(1);
  turns.set(id, turn);
  await throughPort(turn.run(() => updateEntry(batch.ports, familyKey(batch.crawl, id), next, expiryOf(batch.crawl))));
}

interface Evidence extends Marks {
  readonly isAside: boolean;
  readonly isView: boolean;
  /** What the marks are compared within. */
  readonly scope: string;
  readonly pairs: readonly string[];
}

/** Adds a page to its family's record, and tells whether it brought nothing. */
async function record(batch: BatchContext, job: PageJob, id: string, evidence: Evidence): Promise<boolean> {
  const { marks } = batch.once(memoryOf);
  const met: string[] = [];
  const unseen = (list: readonly Mark[]): string[][] =>
    list
      .map((mark) => [...new Set(mark)].map((form) => hashOf(evidence.scope + form)))
      .filter((hashes) => {
        const fresh = hashes.filter((hash) => !marks.get(hash));
        met.push(...fresh);
        return fresh.length === hashes.length;
      });
  const pairs = unseen(evidence.pairs.map((pair) => [pair, pair]));
  const [runs, things] = [unseen(evidence.runs), unseen(evidence.things)];
  for (const hash of met) marks.set(hash, true);
  const page = job.id.slice(0, 6);
  let isBarren = false;
  await change(batch, id, (family) => {
    const shared = new Set(family?.marks.match(new RegExp(`.{${MARK_LENGTH}}`, 'g')));
    for (const hash of shared) marks.set(hash, true);
    const isNew = (hashes: readonly string[]): boolean => !hashes.some((hash) => shared.has(hash));
    const isCombination = evidence.pairs.length > 2 && !pairs.some(isNew);
    isBarren = !things.some(isNew) && (isCombination || !runs.some(isNew));
    const { barren = [], isView = true } = family ?? {};
    const before = family?.numbers?.split(' ') ?? [];
    const hasVaried = isBarren && Boolean(evidence.numbers?.figures.some((figure) => !before.includes(figure)));
    const isCounted = barren.length >= PATIENCE || barren.includes(page);
    if (isBarren && !hasVaried && isCounted && (evidence.isView || !isView)) return undefined;
    const added = met.filter((hash) => !shared.has(hash));
    isBarren &&= !hasVaried;
    return {
      barren: isBarren ? [...new Set([...barren, page])] : hasVaried ? barren.slice(0, -PARDONED) : [],
      numbers: evidence.numbers?.all.join(' ') ?? family?.numbers,
      isView: isView && evidence.isView,
      marks: ((family?.marks ?? '') + added.join('')).slice(-SHARED_MARKS * MARK_LENGTH),
    };
  });
  return isBarren;
}

/** Whether anything can have been measured at a URL's date. This ends a calendar that computes a figure for any day. */
function isOnRecord(url: string, now: number): boolean {
  const year = /(?<!\d)(?:19|2\d)\d\d(?=(?:\d\d){0,2}(?!\d))/.exec(url.replace(/^[^/]*\/\/[^/]*/, ''))?.[0];
  return Number(year) <= new Date(now).getUTCFullYear() + 1;
}

function evidenceOf(response: Response, now: number, own?: Variant, descent?: Descent): Evidence {
  const { url, status, headers, body } = response;
  const page = documentOf(response);
  const isHtml = markupOf(headers['content-type'], body) === 'html';
  const aside = isHtml && !descent && !own?.isDated && isAside(page, headers['x-robots-tag']);
  const scope = descent?.family ?? (aside ? new URL(url).origin : (own?.path ?? ''));
  const base = { isAside: aside, isView: aside && mayNameView(url), scope, pairs: own?.pairs ?? [] };
  if (status >= 400) return { ...base, things: [], runs: [] };
  if (isHtml) {
    const isDated = own?.isDated ?? false;
    const { numbers, ...marks } = marksOf(page, { isAside: aside, isDated, deeper: descent?.links });
    return { ...base, ...marks, numbers: isDated && isOnRecord(url, now) ? numbers : undefined };
  }
  // A body that was not read may be any file. An export of a view has nothing that the document lacks.
  const file = body.length > 0 ? digestOf(body) : url;
  return { ...base, things: namesView(url) ? [] : [[file, file]], runs: [] };
}

/** A page that is as an earlier crawl found it was fruitful then, or its requests would not have been remembered. */
export async function creditFamily(batch: BatchContext, { request }: PageJob): Promise<void> {
  const own = batch.settings.skipTraps ? variantOf(request.url) : undefined;
  if (own)
    await change(batch, idOf(own.family), (family) => (family?.barren.length ? { ...family, barren: [] } : undefined));
}

export interface Judged {
  readonly children: readonly PageJob[];
  readonly isBarren: boolean;
}

/** The page's children, with a trail on each that may lead into a trap. Undefined for most pages. */
export function judgeLinks(
  batch: BatchContext,
  job: PageJob,
  response: Response,
  children: readonly PageJob[],
): Promise<Judged> | undefined {
  const { skipTraps, pathRepeatLimit } = batch.settings;
  const { links } = gatheringOf(response);
  if (!skipTraps || job.depth === 0 || (links.length === 0 && !job.trail)) return undefined;
  const own = variantOf(response.url);
  const descent = pathRepeatLimit === 0 ? undefined : descentOf(response.url, links);
  // A post with a date in its path is no part of a series, unless it links to its like.
  const isInSeries =
    own && (own.pairs.length > 0 || links.some((url) => url !== response.url && variantOf(url)?.path === own.path));
  const family = descent?.family ?? (isInSeries ? own.family : undefined);
  if (family === undefined && !job.trail?.patience && !children.some(({ request }) => request.url.includes('?')))
    return undefined;
  return judge(batch, job, response, children, { own, descent, id: family && idOf(family) });
}

async function judge(
  batch: BatchContext,
  job: PageJob,
  response: Response,
  children: readonly PageJob[],
  { own, descent, id }: { own?: Variant; descent?: Descent; id?: string },
): Promise<Judged> {
  const { fruitful } = batch.once(memoryOf);
  const { trail } = job;
  let [isBarren, aside] = [false, false];
  const first = id ?? (trail?.patience ? trail.family : undefined);
  if (first !== undefined) {
    const streak = fruitful.get(first) ?? 0;
    fruitful.set(first, streak + 1);
    if (streak < TRUSTED_AFTER || streak % SAMPLED === 0 || trail?.patience) {
      const evidence = evidenceOf(response, batch.crawl.startedAt, own, descent);
      aside = evidence.isAside;
      isBarren = await record(batch, job, first, evidence);
      if (isBarren || aside) fruitful.set(first, 0);
      // The family that was in doubt may be another, as after a redirect.
      if (trail?.patience && trail.family !== first) {
        const things: Mark[] = isBarren ? [] : [[job.id, job.id]];
        await record(batch, job, trail.family, { ...evidence, things, runs: [], numbers: undefined });
      }
    }
  }
  const run = (trail && trail.family === id ? trail.run : 0) + 1;
  const trailOf = (url: string): Trail | undefined => {
    if (descent?.links.has(url)) {
      const patience = Math.min(PATIENCE, batch.settings.pathRepeatLimit ?? DEEPER_PATIENCE);
      return { family: id!, run, patience: isBarren && run > descent.proof ? patience : undefined };
    }
    if (!(isBarren || (aside ? mayNameView(url) || url.includes('&') : namesView(url)))) return undefined;
    const variant = variantOf(url);
    if (!variant) return undefined;
    const family = idOf(variant.family);
    // They are counted apart, or any listing on the same script would keep them going.
    if (aside && isBarren && variant.pairs.length > 2 && !variant.isDated && !mayNameView(url))
      return { family: idOf(`${variant.family} aside`), run: 0, patience: ASIDE_PATIENCE };
    if (family !== id) return { family, run: 0, patience: PATIENCE };
    return { family, run, patience: variant.isDated && run <= DATED_STEPS ? undefined : PATIENCE };
  };
  const gathered = gatheringOf(response).onlyGathered(children.map(({ request }) => request));
  return {
    isBarren,
    children: children.map((child) => {
      const { url, dontFilter, file } = child.request;
      const next = gathered.has(url) && !dontFilter && !file ? trailOf(url) : undefined;
      return next ? { ...child, trail: next } : child;
    }),
  };
}
