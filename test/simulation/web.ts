import { type Request, Response } from 'dragline';
import type { Place } from './place.ts';

export interface Answer {
  readonly status?: number;
  readonly headers?: Record<string, string>;
  readonly body?: string;
}

/** Revalidates by `version`. The rest of the ETag tells which crawl was sent the page, and so whose memory it is. */
export function conditionally(request: Request, crawl: string, version: string, body: string): Answer {
  const known = request.headers?.['if-none-match'];
  if (typeof known === 'string' && known.startsWith(`"${version}@`)) return { status: 304, headers: { etag: known } };
  return { status: 200, headers: { etag: `"${version}@${crawl}"` }, body };
}

/** A spider's `downloader` that answers from `answer` after `latencyMs` of virtual time. Undefined is a 404. */
export function virtualWeb(
  place: () => Place,
  answer: (url: URL, request: Request) => Answer | string | undefined,
  latencyMs = () => 50,
) {
  return async (request: Request) => {
    await place().wait(latencyMs());
    const given = answer(new URL(request.url), request) ?? { status: 404 };
    const { status, headers, body } = typeof given === 'string' ? ({ body: given } as Answer) : given;
    return new Response(request, { status, body, headers: { 'content-type': 'text/html; charset=utf-8', ...headers } });
  };
}
