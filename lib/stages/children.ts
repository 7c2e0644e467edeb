import { Cache } from '../base/collections.ts';
import { sha1 } from '../base/hash.ts';
import { hasBody } from '../http/body.ts';
import type { Job, PageJob } from '../protocol/jobs.ts';
import { fingerprint } from '../spider/fingerprint.ts';
import type { Request } from '../spider/request.ts';
import type { Run, Setup } from './run.ts';

const CACHED_FINGERPRINTS = 10_000;
/** Enough of a fingerprint to tell the hops of one chain apart, while twenty of them leave a row small. */
const CHAIN_DIGITS = 12;

function fingerprinterOf({ spider, settings }: Setup): (request: Request) => string {
  const custom = spider.fingerprint;
  if (custom) return (request) => sha1(custom(request));
  // Most links are plain GETs that the last few pages had too.
  const byUrl = new Cache<string>(CACHED_FINGERPRINTS);
  return (request) => {
    const isPlain = request.method === undefined && !hasBody(request);
    let print = isPlain ? byUrl.get(request.url) : undefined;
    if (print === undefined) {
      print = fingerprint(request, settings.dupefilterIgnoreParams);
      if (isPlain) byUrl.set(request.url, print);
    }
    return print;
  };
}

export function fingerprintOf(run: Run, request: Request): string {
  return run.once(fingerprinterOf)(request);
}

/**
 * Turns one job's requests into jobs. An id is the request's fingerprint, or with `dontFilter` a hash of the parent,
 * the fingerprint and its occurrence, so that parsing the page again gives the same ids.
 */
export function childMaker(run: Run, parent: Job, referrer?: string): (request: Request) => PageJob {
  const printOf = run.once(fingerprinterOf);
  const depth = parent.kind === 'page' ? parent.depth + 1 : 0;
  const occurrences = new Map<string, number>();
  return (request) => {
    let id = printOf(request);
    if (request.dontFilter) {
      occurrences.set(id, (occurrences.get(id) ?? 0) + 1);
      id = sha1(parent.id, id, occurrences.get(id)!);
    }
    return { kind: 'page', id, owner: parent.id, request, depth, referrer };
  };
}

/** The job for a redirect's target. One that is already in its own chain is fetched again: a cookie may have been set. */
export function redirectChild(run: Run, parent: PageJob, request: Request): PageJob {
  const chain = [...(parent.chain ?? []), fingerprintOf(run, parent.request).slice(0, CHAIN_DIGITS)];
  const print = fingerprintOf(run, request);
  const id = request.dontFilter || chain.includes(print.slice(0, CHAIN_DIGITS)) ? sha1(parent.id, print, 1) : print;
  return { kind: 'page', id, owner: parent.id, request, depth: parent.depth, referrer: parent.referrer, chain };
}
