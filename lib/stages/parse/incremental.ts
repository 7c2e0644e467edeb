import { hash } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { sha1 } from '../../base/hash.ts';
import { isConditional, validatorsOf } from '../../model/conditional.ts';
import { itemTypes } from '../../model/document.ts';
import type { Job, PageJob, PageToRemember, RememberedPage, Report } from '../../model/jobs.ts';
import type { ResponseMessage, Scraped, Trace } from '../../model/messages.ts';
import type { Request } from '../../model/request/request.ts';
import { columnsOf } from '../../results/tables/columns.ts';
import { extractionDigest, pipelinesDigest } from '../../spider/code.ts';
import type { Response } from '../../spider/response/response.ts';
import { readRemembered } from '../../state/incremental.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';
import { childMaker, fingerprintOf } from './children.ts';

const DAY_MS = 86_400_000;
/** A ledger entry holds 350 KB. A page with more requests than fit is downloaded every time. */
const MAX_PACKED_REQUESTS = 300_000;
/** Keeps a row of `requests` well under its limit. */
const MAX_RECORDED_LINKS = 100_000;

interface Policy {
  readonly mode: 'skip' | 'revalidate';
  readonly lifeMs: number;
}

function policyOf({ settings, spider }: BatchContext, request: Request): Policy | undefined {
  const remember = request.remember ?? settings.remember ?? spider.remember;
  // A file has a memory of its own, and a replay is to give every row again.
  if (!remember || request.file || settings.replay !== undefined) return undefined;
  const { mode, days = Infinity } = typeof remember === 'string' ? { mode: remember } : remember;
  return { mode, lifeMs: days * DAY_MS };
}

/** Not the job's id, which with `dontFilter` differs from crawl to crawl. */
function rememberedId(batch: BatchContext, request: Request): string {
  return sha1(fingerprintOf(batch, request), request.callback ?? '');
}

function digest(content: string | Uint8Array): string {
  return hash('sha1', content, 'base64').slice(0, 16);
}

const NO_ITEMS = digest('[]');
const hasItems = (known: RememberedPage): boolean => known.items !== NO_ITEMS;

function codeDigests(ctx: CrawlContext): { code: string; output: string } {
  const { spider, settings } = ctx;
  // The same answer gives other items or links when one of these changes.
  const reading = JSON.stringify([settings.render, settings.robotsTagsObey, settings.pathRepeatLimit]);
  const output = pipelinesDigest(spider) + JSON.stringify(itemTypes(ctx).map(columnsOf));
  return { code: digest(extractionDigest(spider) + reading).slice(0, 8), output: digest(output).slice(0, 8) };
}

/** Digests of all, besides the page, that decides what the page gives. */
function basisOf(batch: BatchContext, { request, depth }: PageJob): Pick<RememberedPage, 'code' | 'output' | 'input'> {
  const { depthLimit, urllengthLimit, crawlspiderFollowLinks } = batch.settings;
  const reach = [depthLimit > 0 && depth >= depthLimit, urllengthLimit, crawlspiderFollowLinks, request.followRules];
  const input = digest(JSON.stringify([batch.crawl.args, request.cbKwargs, request.meta, reach])).slice(0, 8);
  return { ...batch.once(codeDigests), input };
}

/** The job with what can still be trusted of its page. What format 1 remembered has no digests of code, and is trusted. */
function withKnown(batch: BatchContext, job: PageJob, known: RememberedPage, { mode }: Policy, now: number): PageJob {
  const basis = basisOf(batch, job);
  const differs = (part: keyof typeof basis): boolean => known[part] !== undefined && known[part] !== basis[part];
  const isSkipped = mode === 'skip' && !known.follows && hasItems(known);
  if (differs('code') || differs('output') || (differs('input') && !isSkipped)) {
    // The callback has to run. If it yields the same items, and they would become the same rows, they are still held back.
    return {
      ...job,
      known: { at: known.at, tables: known.tables, body: '', items: differs('output') ? '' : known.items },
    };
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
  const ids = new Map<Job, string>();
  for (const job of jobs) {
    if (job.kind === 'page' && policyOf(batch, job.request)) ids.set(job, rememberedId(batch, job.request));
  }
  if (ids.size === 0) return jobs;
  const remembered = await readRemembered(batch.ports.ledger, batch.crawl.spider, ids.values());
  const now = batch.ports.clock.now();
  return jobs.map((job) => {
    const known = remembered.get(ids.get(job) ?? '')?.memory;
    if (!known || job.kind !== 'page') return job;
    const policy = policyOf(batch, job.request)!;
    return now - known.at >= policy.lifeMs ? job : withKnown(batch, job, known, policy, now);
  });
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
  requests?: string,
): PageToRemember | undefined {
  const policy = policyOf(batch, job.request);
  const parts = ['at', 'code', 'output', 'input', 'follows', 'requests', 'etag', 'lastModified', 'lastmod'] as const;
  if (!policy || (job.known && parts.every((part) => job.known![part] === memory[part]))) return undefined;
  const expiresAt = Number.isFinite(policy.lifeMs) ? Math.ceil(memory.at + policy.lifeMs) : undefined;
  return { id: rememberedId(batch, job.request), url: job.request.url, memory, requests, expiresAt };
}

/** Whether a response needs no callback: the page was skipped, or the server says that it has not changed. */
export function isAsRemembered({ job, report }: ResponseMessage): boolean {
  return job.skippedAt !== undefined || (report.status === 304 && isConditional(job));
}

/** What such a page gave before, without its items. Undefined if its requests have since been forgotten or replaced. */
export async function replay(batch: BatchContext, { job, report }: ResponseMessage): Promise<Scraped | undefined> {
  const known = job.known!;
  let packed: string | undefined;
  if (known.follows) {
    const id = rememberedId(batch, job.request);
    const page = (await readRemembered(batch.ports.ledger, batch.crawl.spider, [id])).get(id);
    if (page?.requests === undefined || page.memory.requests !== known.requests) return undefined;
    packed = page.requests;
  }
  const requests = packed ? (JSON.parse(inflateRawSync(Buffer.from(packed, 'base64')).toString()) as Request[]) : [];
  const isSkipped = job.skippedAt !== undefined;
  const lastmod = isSkipped ? known.lastmod : settledLastmod(job.request, report.at);
  return {
    children: requests.map(childMaker(batch, job, job.request.url)),
    items: [],
    report: isSkipped ? report : unchanged(job, report),
    note: noteOf(batch, job, { ...basisOf(batch, job), ...known, lastmod }, packed),
  };
}

/** The job for a page that has to be downloaded after all. */
export function withoutRequests(job: PageJob): PageJob {
  return { ...job, skippedAt: undefined, known: { ...job.known!, requests: undefined } };
}

/** Holds back the items of a page that has not changed, and says what to remember once the rest are stored. */
export function compareWithRemembered(batch: BatchContext, job: PageJob, page: Response, scraped: Scraped): Scraped {
  const { request, known } = job;
  const { children, items, report } = scraped;
  if (!policyOf(batch, request) || report.outcome !== 'done') return scraped;
  const text = children.length > 0 ? JSON.stringify(children.map((child) => child.request)) : undefined;
  const zipped = text && deflateRawSync(text).toString('base64');
  const packed = zipped && zipped.length <= MAX_PACKED_REQUESTS ? zipped : undefined;
  const seen = {
    ...validatorsOf(page.headers),
    ...basisOf(batch, job),
    follows: children.length > 0 || undefined,
    requests: packed && digest(packed),
    lastmod: settledLastmod(request, report.at),
    body: digest(page.body),
    items: digest(JSON.stringify(items)),
  };
  // Either match will do: a body may hold a clock or a token, and an item the time of its making.
  const isSame =
    known && (known.items === seen.items || (known.body === seen.body && hasItems(known) && items.length > 0));
  const { at, tables } = isSame ? known : { at: report.at, tables: {} };
  const note = noteOf(batch, isSame ? job : { ...job, known: undefined }, { ...seen, at, tables }, packed);
  // A page that gave nothing is not "unchanged", or a broken selector would pass for a quiet day.
  return isSame && items.length > 0
    ? { children, items: [], report: unchanged(job, report), note }
    : { ...scraped, note };
}

/** Undefined for most pages of most crawls. */
export function traceOf(batch: BatchContext, job: PageJob, { report, children }: Scraped): Trace | undefined {
  const { request, known } = job;
  const [isRemembered, { recordLinks }] = [policyOf(batch, request) !== undefined, batch.settings];
  if (!isRemembered && !request.dontFilter && !recordLinks) return undefined;
  const id = rememberedId(batch, request);
  return {
    page: request.dontFilter ? id : undefined,
    memory: isRemembered ? id : undefined,
    storedAt: report.unchanged && (Object.keys(report.unchanged).length > 0 ? known?.at : 0),
    links: recordLinks ? [...new Set(children.map((child) => child.id))].slice(0, MAX_RECORDED_LINKS) : undefined,
  };
}
