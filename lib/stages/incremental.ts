import { hash } from 'node:crypto';
import { sha1 } from '../base/hash.ts';
import { type MemoryNote, readMemories } from '../memory/memory.ts';
import { isConditional, validatorsOf } from '../memory/validators.ts';
import type { Job, PageJob, Report } from '../protocol/jobs.ts';
import type { ResponseMessage, Scraped } from '../protocol/messages.ts';
import type { Request } from '../spider/request.ts';
import { fingerprintOf } from './children.ts';
import type { Run } from './run.ts';

const DAY_MS = 86_400_000;

interface Policy {
  readonly mode: 'skip' | 'revalidate';
  readonly lifeMs: number;
}

function policyOf({ settings, spider }: Run, request: Request): Policy | undefined {
  const remember = request.remember ?? settings.remember ?? spider.remember;
  if (!remember) return undefined;
  const { mode, days = Infinity } = typeof remember === 'string' ? { mode: remember } : remember;
  return { mode, lifeMs: days * DAY_MS };
}

/** Not the job's id, which with `dontFilter` differs from crawl to crawl. */
function memoryId(run: Run, request: Request): string {
  return sha1(fingerprintOf(run, request), request.callback ?? '');
}

function digest(content: string | Uint8Array): string {
  return hash('sha1', content, 'base64').slice(0, 16);
}

/**
 * Gives each job what earlier crawls stored of its page. It is done once, before the claim, so that however often
 * the job is repeated it never meets the memory that it left itself.
 */
export async function recall(run: Run, jobs: readonly Job[]): Promise<readonly Job[]> {
  const ids = new Map<Job, string>();
  for (const job of jobs) {
    if (job.kind === 'page' && policyOf(run, job.request)) ids.set(job, memoryId(run, job.request));
  }
  if (ids.size === 0) return jobs;
  const memories = await readMemories(run.ports.ledger, run.crawl.spider, ids.values());
  const now = run.ports.clock.now();
  return jobs.map((job) => {
    const known = memories.get(ids.get(job) ?? '');
    if (!known || job.kind !== 'page') return job;
    const { mode, lifeMs } = policyOf(run, job.request)!;
    if (now - known.at >= lifeMs) return job;
    return { ...job, known, skippedAt: mode === 'skip' && !known.follows ? now : undefined };
  });
}

function unchanged(job: PageJob, report: Report): Report {
  return { ...report, reason: 'unchanged', unchanged: job.known!.tables };
}

/** What a response gives if it needs no callback: the page was skipped, or the server says that it has not changed. */
export function fromMemory({ job, report }: ResponseMessage): Scraped | undefined {
  if (job.skippedAt !== undefined) return { children: [], items: [], report };
  if (report.status === 304 && isConditional(job)) return { children: [], items: [], report: unchanged(job, report) };
  return undefined;
}

/** Holds back the items of a page that has not changed, and says what to remember once the rest are stored. */
export function compareWithMemory(run: Run, { job, page }: ResponseMessage, scraped: Scraped): Scraped {
  const { request, known } = job;
  const policy = policyOf(run, request);
  // A page that gave nothing is not "unchanged", or a broken selector would pass for a quiet day.
  if (!policy || !page || scraped.report.outcome !== 'done' || scraped.items.length === 0) return scraped;
  const seen = {
    ...validatorsOf(page.headers),
    follows: scraped.children.length > 0 || undefined,
    body: digest(page.body),
    items: digest(JSON.stringify(scraped.items)),
  };
  const note = (at: number, tables = {}): MemoryNote => ({
    id: memoryId(run, request),
    url: request.url,
    memory: { ...seen, at, tables },
    expiresAt: Number.isFinite(policy.lifeMs) ? Math.ceil(at + policy.lifeMs) : undefined,
  });
  // Either match will do: a body may hold a clock or a token, and an item the time of its making.
  if (!known || (known.body !== seen.body && known.items !== seen.items)) {
    return { ...scraped, note: note(scraped.report.at) };
  }
  const isStale =
    known.follows !== seen.follows ||
    (!seen.follows && (known.etag !== seen.etag || known.lastModified !== seen.lastModified));
  return {
    children: scraped.children,
    items: [],
    report: unchanged(job, scraped.report),
    note: isStale ? note(known.at, known.tables) : undefined,
  };
}
