import type { PageJob, RememberedPage } from './jobs.ts';
import { methodOf } from './request/encode-body.ts';
import type { Request } from './request/request.ts';
import { RENDERED_HEADER } from './web/rendered.ts';

type Validators = Pick<RememberedPage, 'etag' | 'lastModified'>;

/** Longer than any real one. It keeps a ledger row within one write unit. */
const MAX_VALIDATOR_LENGTH = 200;
const CONDITIONAL = /^if-(?:none-match|modified-since)$/i;

/** What a response offers for asking, next time, whether it has changed. */
export function validatorsOf(headers: Readonly<Record<string, string>>): Validators {
  // They are its shell's, which stays the same when its data changes.
  if (RENDERED_HEADER in headers) return {};
  const usable = (value?: string): string | undefined =>
    value && value.length <= MAX_VALIDATOR_LENGTH ? value : undefined;
  return { etag: usable(headers.etag), lastModified: usable(headers['last-modified']) };
}

/** Whether the job's download asks "has it changed?". A 304 has no links, so they must be remembered, and only a GET can be answered with one. */
export function isConditional({ known, request }: PageJob): boolean {
  return (
    (known?.etag ?? known?.lastModified) !== undefined &&
    (!known?.follows || known.requests !== undefined) &&
    methodOf(request) === 'GET' &&
    !Object.keys(request.headers ?? {}).some((name) => CONDITIONAL.test(name))
  );
}

/** The job's request as it is downloaded. */
export function conditionalRequest(job: PageJob): Request {
  if (!isConditional(job)) return job.request;
  const { etag, lastModified } = job.known!;
  const headers = {
    ...job.request.headers,
    ...(etag && { 'if-none-match': etag }),
    ...(lastModified && { 'if-modified-since': lastModified }),
  };
  return { ...job.request, headers };
}

/** A redirect's target has validators of its own, and must not inherit the job's. */
export function withoutConditions(job: PageJob, replacement: Request): Request {
  if (!isConditional(job)) return replacement;
  const headers = Object.entries(replacement.headers ?? {}).filter(([name]) => !CONDITIONAL.test(name));
  return { ...replacement, headers: headers.length > 0 ? Object.fromEntries(headers) : undefined };
}
