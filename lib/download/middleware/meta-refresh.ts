import { read } from '../../content/parser/reader.ts';
import type { Request } from '../../model/request/request.ts';
import { markupOf } from '../../model/web/sniff.ts';
import { decodeAs, encodingOf } from '../../model/web/text.ts';
import { resolveUrl } from '../../model/web/url.ts';
import type { DownloadContext } from '../../spider/middleware.ts';
import { Response } from '../../spider/response/response.ts';
import type { BuiltIn } from './attempt.ts';
import { escapeHighBytes, redirected } from './redirect.ts';

/** Browsers obey a refresh wherever it stands, and inline styles and scripts can push it far down. */
const HEAD_BYTES = 4 * 1024 * 1024;
/** Room for the rest of the tag after its `http-equiv`. */
const TAG_BYTES = 8192;
/** Every page is searched, and a rare first letter makes that several times quicker. */
const MARKS = [Buffer.from('quiv'), Buffer.from('QUIV')];
/** The HTML Standard's "shared declarative refresh steps": a delay, then a URL that may be labelled and quoted. */
const REFRESH = /^\s*(\d+|(?=\.))[\d.]*(?=[\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))/is;

interface Refresh {
  readonly content: string;
  readonly base: string;
  readonly encoding?: string;
}

/** Where the last thing that looks like `http-equiv=refresh` stands, or -1. */
function lastRefreshAt(body: Uint8Array): number {
  const head = Buffer.from(body.buffer, body.byteOffset, Math.min(body.length, HEAD_BYTES));
  let last = -1;
  for (const mark of MARKS) {
    for (let at = -1; (at = head.indexOf(mark, at + 1)) >= 0;) {
      if (at > last && /^quiv\s*=[\s"']*refresh/i.test(head.toString('latin1', at, at + 100))) last = at;
    }
  }
  return last;
}

/** A refresh in `noscript` is for clients that a site turns away, so it is ignored, as in Scrapy. */
function refreshInHead({ body, headers, url }: Response): Refresh | undefined {
  const encoding = encodingOf(body, headers['content-type']);
  let content: string | undefined;
  let baseHref: string | undefined;
  let inert = 0;
  const isInert = (name: string): boolean => name === 'noscript' || name === 'template';
  read(decodeAs(body.subarray(0, lastRefreshAt(body) + TAG_BYTES), encoding), false, {
    wantsText: false,
    text() {},
    open(name, attributes) {
      if (isInert(name)) inert++;
      if (inert > 0 || content !== undefined) return;
      if (name === 'base') baseHref ??= attributes().href;
      if (name === 'meta' && attributes()['http-equiv']?.trim().toLowerCase() === 'refresh')
        content = attributes().content;
    },
    close(name) {
      if (isInert(name)) inert--;
    },
  });
  return content === undefined
    ? undefined
    : { content, encoding, base: resolveUrl(baseHref ?? '', url, encoding)?.href ?? url };
}

function mayRefresh({ status, headers, body }: Response): boolean {
  if (status < 200 || status > 299) return false;
  if (headers.refresh) return true;
  return markupOf(headers['content-type'], body) === 'html' && lastRefreshAt(body) >= 0;
}

/** The request that a `Refresh` header or `meta` element asks for. A page that only reloads itself gives none. */
export function refreshTarget(request: Request, response: Response, context: DownloadContext): Request | undefined {
  if (request.dontRedirect || !mayRefresh(response)) return undefined;
  const { refresh: header } = response.headers;
  const refresh: Refresh | undefined = header
    ? { content: escapeHighBytes(header), base: response.url }
    : refreshInHead(response);
  const [, delay, ...spellings] = REFRESH.exec(refresh?.content ?? '') ?? [];
  const href = spellings.join('').trim();
  if (!href || Number(delay) >= context.settings.metarefreshMaxdelay) return undefined;
  const target = resolveUrl(href, refresh!.base, refresh!.encoding);
  if (target?.protocol !== 'http:' && target?.protocol !== 'https:') return undefined;
  // With no delay and a new cookie, a reload is how some sites let a client in.
  const isChallenge = Number(delay) <= 1 && response.headers['set-cookie'] !== undefined;
  if (target.href.split('#', 1)[0] === new URL(response.url).href && !isChallenge) return undefined;
  return redirected(request, target, true, context);
}

export const metaRefresh: BuiltIn = async (request, next, context, attempt) => {
  const result = await next(request);
  if (!(result instanceof Response)) return result;
  attempt.status = result.status;
  return refreshTarget(request, result, context) ?? result;
};
