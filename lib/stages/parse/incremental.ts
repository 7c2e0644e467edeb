import { groupBy } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { READERS_DIGEST } from '../../base/readers-digest.ts';
import { isConditional, validatorsOf } from '../../model/conditional.ts';
import { itemTypes } from '../../model/document.ts';
import type { Job, PageJob, PageLists, PageToRemember, RememberedPage, Report, Step } from '../../model/jobs.ts';
import type { ResponseMessage, Scraped, Trace } from '../../model/messages.ts';
import { throughPort } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import { columnsOf } from '../../results/tables/columns.ts';
import { extractionDigest, pipelinesDigest } from '../../spider/code.ts';
import { pipelinesIn } from '../../spider/pipeline.ts';
import type { Response } from '../../spider/response/response.ts';
import { digestOf as digest, packList, readRemembered, unpackList } from '../../state/incremental.ts';
import { sendJobs } from '../../state/send.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';
import { childMaker, fingerprintOf, hasSession } from './children.ts';
import { repeatSteps } from './repeat-steps.ts';
import { creditFamily } from './traps.ts';

const DAY_MS = 86_400_000;
/** Part of the digests of code. Raise it when what was remembered before no longer tells all that the code did. */
const VERSION = 2;
const LISTS = ['requests', 'callbackSteps', 'pipelineSteps'] as const;
/** Keeps a row of `requests` well under its limit. */
const MAX_RECORDED_LINKS = 100_000;

interface Policy {
  readonly mode: 'skip' | 'revalidate';
  readonly lifeMs: number;
}

/** Of this request, or else of the whole spider. */
export function policyOf({ settings, spider }: BatchContext, request?: Request): Policy | undefined {
  const remember = request?.remember ?? settings.remember ?? spider.remember;
  // A file has a memory of its own, and a replay is to give every row again.
  if (!remember || request?.file || settings.replay !== undefined) return undefined;
  const { mode, days = Infinity } = typeof remember === 'string' ? { mode: remember } : remember;
  return { mode, lifeMs: days * DAY_MS };
}

/** Not the job's id, which with `dontFilter` differs from crawl to crawl. */
function rememberedId(batch: BatchContext, request: Request): string {
  return sha1(fingerprintOf(batch, request), request.callback ?? '');
}

const NO_ITEMS = digest('[]');
const hasItems = (known: RememberedPage): boolean => known.items !== NO_ITEMS;

function codeDigests(ctx: CrawlContext): { code: string; output: string } {
  const { spider, settings } = ctx;
  // The same answer gives other items or links when one of these changes.
  const { render, robotsTagsObey, pathRepeatLimit, skipTraps, skipActionLinks, skipOtherViews } = settings;
  const guards = [robotsTagsObey, pathRepeatLimit, skipTraps, skipActionLinks, skipOtherViews];
  const controls = [settings.contentKeep, settings.contentDrop, settings.renderWaitFor, settings.renderScroll];
  const reading = JSON.stringify([VERSION, READERS_DIGEST, render, guards, controls]);
  const version = pipelinesIn(spider.pipelines).length > 0 ? VERSION : '';
  const output = pipelinesDigest(spider) + version + JSON.stringify(itemTypes(ctx).map(columnsOf));
  return { code: digest(extractionDigest(spider) + reading).slice(0, 8), output: digest(output).slice(0, 8) };
}

/** Digests of all, besides the page, that decides what the page gives. */
function basisOf(batch: BatchContext, job: PageJob): Pick<RememberedPage, 'code' | 'output' | 'input'> {
  const { request, depth } = job;
  const { depthLimit, urllengthLimit, crawlspiderFollowLinks } = batch.settings;
  const reach = [depthLimit > 0 && depth >= depthLimit, urllengthLimit, crawlspiderFollowLinks, request.followRules];
  const input = digest(
    JSON.stringify([batch.crawl.args, request.cbKwargs, request.meta, reach, hasSession(batch, job)]),
  ).slice(0, 8);
  return { ...batch.once(codeDigests), input };
}

/**
 * The pages that may gain rows although they lead nowhere. One row does not tell a short listing from a product's page,
 * so a page is judged by its kin: those that the same page led to, with the same callback and table. It is a listing if
 * it has no kin, or if any of them, or the page before it, had several rows.
 */
function listingsAmong(pages: readonly { job: PageJob; known: RememberedPage }[]): Set<PageJob> {
  const all = pages.flatMap(({ job, known }) =>
    Object.entries(known.tables).map(([table, rows]) => ({ job, table, rows })),
  );
  const kin = groupBy(all, ({ job, table }) => `${table} ${job.request.callback} ${job.referrer}`);
  const listings = [...kin.values()].filter(
    (some) => some.length === 1 || some.some(({ job, table, rows }) => rows > 1 || job.listed?.includes(table)),
  );
  return new Set(listings.flat().map(({ job }) => job));
}

/** A page's children, told of the tables that it has several rows of. */
export function withListed(batch: BatchContext, { children, items, report }: Scraped): readonly PageJob[] {
  if (policyOf(batch)?.mode !== 'skip') return children;
  const counts = new Map(Object.entries(report.unchanged ?? {}));
  for (const { table } of items) counts.set(table, (counts.get(table) ?? 0) + 1);
  const listed = [...counts].filter(([, rows]) => rows > 1).map(([table]) => table);
  return listed.length === 0 ? children : children.map((child) => ({ ...child, listed }));
}

/** The job with what can still be trusted of its page. */
function withKnown(batch: BatchContext, job: PageJob, known: RememberedPage, isListing: boolean, now: number): PageJob {
  const { mode, lifeMs } = policyOf(batch, job.request)!;
  if (now - known.at >= lifeMs) return job;
  const basis = basisOf(batch, job);
  const differs = (part: keyof typeof basis): boolean => known[part] !== basis[part];
  // `skip` on a rule or request is the user's word that the page is no listing.
  const mayGrow = known.follows || (isListing && job.request.remember === undefined);
  const isSkipped = mode === 'skip' && !mayGrow && hasItems(known);
  if (differs('code') || differs('output') || (differs('input') && !isSkipped)) {
    // The callback has to run. If it yields the same items, and they would become the same rows, they are still held back.
    const { at, tables, items, pipelineSteps } = known;
    return { ...job, known: { at, tables, pipelineSteps, body: '', items: differs('output') ? '' : items } };
  }
  const isListedUnchanged =
    known.lastmod !== undefined &&
    known.lastmod === job.request.lastmod &&
    (!known.follows || known.requests !== undefined);
  return { ...job, known, skippedAt: isSkipped || isListedUnchanged ? now : undefined };
}

/**
 * Gives each job what earlier crawls stored of its page. It is done once, before the claim, so that however often
 * the job is repeated it never meets what it has itself left to be remembered.
 */
export async function recall(batch: BatchContext, jobs: readonly Job[]): Promise<readonly Job[]> {
  const pages = jobs.filter((job): job is PageJob => job.kind === 'page' && policyOf(batch, job.request) !== undefined);
  if (pages.length === 0) return jobs;
  const ids = pages.map(({ request }) => rememberedId(batch, request));
  const remembered = await readRemembered(batch.ports.ledger, batch.crawl.spider, ids);
  const now = batch.ports.clock.now();
  const found = pages.flatMap((job, index) => {
    const known = remembered.get(ids[index]!)?.memory;
    return known ? { job, known } : [];
  });
  const listings = listingsAmong(found);
  const recalled = new Map<Job, Job>(
    found.map(({ job, known }) => [job, withKnown(batch, job, known, listings.has(job), now)]),
  );
  return jobs.map((job) => recalled.get(job) ?? job);
}

function unchanged(job: PageJob, report: Report): Report {
  return { ...report, reason: 'unchanged', unchanged: job.known!.tables };
}

/** A day with no time is trusted only once it is over everywhere: the page may change again within it. */
function settledLastmod({ lastmod }: Request, at: number): number | undefined {
  return lastmod !== undefined && (lastmod % DAY_MS !== 0 || lastmod + 1.5 * DAY_MS < at) ? lastmod : undefined;
}

/** What to remember, unless it is what is remembered already. */
function noteOf(
  batch: BatchContext,
  job: PageJob,
  memory: RememberedPage,
  lists: PageLists,
): PageToRemember | undefined {
  const policy = policyOf(batch, job.request);
  const parts = ['at', 'code', 'output', 'input', 'follows', 'etag', 'lastModified', 'lastmod', ...LISTS] as const;
  if (!policy || (job.known && parts.every((part) => job.known![part] === memory[part]))) return undefined;
  const expiresAt = Number.isFinite(policy.lifeMs) ? Math.ceil(memory.at + policy.lifeMs) : undefined;
  return { id: rememberedId(batch, job.request), url: job.request.url, memory, ...lists, expiresAt };
}

/** Whether a response needs no callback: the page was skipped, or the server says that it has not changed. */
export function isAsRemembered({ job, report }: ResponseMessage): boolean {
  return job.skippedAt !== undefined || (report.status === 304 && isConditional(job));
}

/**
 * Gives these of a known page's lists, having repeated the steps in them. Undefined if a step would now end otherwise, or
 * if a list was too long to keep or has since been forgotten or replaced.
 */
async function repeated(
  batch: BatchContext,
  { id: job, request, known }: PageJob,
  names: readonly (keyof PageLists)[],
  taken?: readonly Step[],
): Promise<{ lists: PageLists; unclaimed?: Step[] } | undefined> {
  const kept = names.filter((name) => known![name] !== undefined);
  if (kept.length === 0) return { lists: {} };
  const id = rememberedId(batch, request);
  const page = (await readRemembered(batch.ports.ledger, batch.crawl.spider, [id])).get(id);
  if (!page || kept.some((name) => page[name] === undefined || page.memory[name] !== known![name])) return undefined;
  const lists: PageLists = Object.fromEntries(kept.map((name) => [name, page[name]]));
  const unclaimed = await repeatSteps(
    batch,
    job,
    unpackList(lists.callbackSteps),
    unpackList(lists.pipelineSteps),
    taken,
  );
  return unclaimed && { lists, unclaimed: unclaimed.length > 0 ? unclaimed : undefined };
}

/** What such a page gave before, without its items. If that no longer holds, its row stays open and it is downloaded whole. */
export async function replay(batch: BatchContext, { job, report }: ResponseMessage): Promise<Scraped | 'retried'> {
  const known = job.known!;
  const { lists, unclaimed } = (await repeated(batch, job, LISTS)) ?? {};
  if (!lists) {
    const whole = { ...job, skippedAt: undefined, known: { ...known, etag: undefined, lastModified: undefined } };
    return sendJobs(batch.ports.queues, batch.crawl.id, [whole]).then(() => 'retried');
  }
  const isSkipped = job.skippedAt !== undefined;
  const lastmod = isSkipped ? known.lastmod : settledLastmod(job.request, report.at);
  const toJob = childMaker(batch, job, job.request.url);
  if (known.follows) await throughPort(creditFamily(batch, job));
  return {
    children: unpackList<Request & Pick<PageJob, 'trail'>>(lists.requests).map(({ trail, ...request }) =>
      trail ? { ...toJob(request), trail } : toJob(request),
    ),
    items: [],
    report: isSkipped ? report : unchanged(job, report),
    note: noteOf(batch, job, { ...known, lastmod }, lists),
    unclaimed,
  };
}

/** Holds back the items of a page that has not changed, and says what to remember once the rest are stored. */
export async function compareWithRemembered(
  batch: BatchContext,
  job: PageJob,
  page: Response,
  scraped: Scraped,
  steps: readonly Step[],
  isBarren = false,
): Promise<Scraped> {
  const { request, known } = job;
  const { children, items, report } = scraped;
  if (report.outcome !== 'done') return scraped;
  // A page that brought nothing has to be judged again in each crawl, or its family would never be given up.
  const kept = isBarren ? [] : children.map(({ request, trail }) => (trail ? { ...request, trail } : request));
  const [requests, callback] = [packList(kept), packList(steps)];
  const seen = {
    ...validatorsOf(page.headers),
    ...basisOf(batch, job),
    follows: children.length > 0 || undefined,
    requests: requests.packed && requests.digest,
    callbackSteps: callback.digest,
    lastmod: settledLastmod(request, report.at),
    body: digest(page.body),
    items: digest(JSON.stringify(items)),
  };
  // Either match will do: a body may hold a clock or a token, and an item the time of its making.
  const isSame =
    known &&
    (known.items === seen.items ||
      (known.body === seen.body && known.callbackSteps === seen.callbackSteps && hasItems(known) && items.length > 0));
  const held = isSame ? await throughPort(repeated(batch, job, ['pipelineSteps'], steps)) : undefined;
  const lists = { requests: requests.packed, callbackSteps: callback.packed, ...held?.lists };
  if (!held)
    return {
      ...scraped,
      note: noteOf(batch, { ...job, known: undefined }, { ...seen, at: report.at, tables: {} }, lists),
    };
  const { at, tables, pipelineSteps } = known!;
  const note = noteOf(batch, job, { ...seen, at, tables, pipelineSteps }, lists);
  // A page that gave nothing is not "unchanged", or a broken selector would pass for a quiet day.
  return items.length > 0
    ? { children, items: [], report: unchanged(job, report), note, unclaimed: held.unclaimed }
    : { ...scraped, note };
}

/** Undefined for most pages of most crawls. */
export function traceOf(batch: BatchContext, job: PageJob, { report, children }: Scraped): Trace | undefined {
  const { request, known } = job;
  const [isRemembered, { recordLinks }] = [policyOf(batch, request) !== undefined, batch.settings];
  if (!isRemembered && !request.dontFilter && !recordLinks && !job.replaces) return undefined;
  const id = rememberedId(batch, request);
  return {
    page: request.dontFilter ? id : job.replaces,
    memory: isRemembered ? id : undefined,
    storedAt: report.unchanged && (Object.keys(report.unchanged).length > 0 ? known?.at : 0),
    links: recordLinks ? [...new Set(children.map((child) => child.id))].slice(0, MAX_RECORDED_LINKS) : undefined,
  };
}
