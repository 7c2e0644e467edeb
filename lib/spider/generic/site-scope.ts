// Keeps the built-in spider to a part of a site.
import { z } from 'zod';
import { toError } from '../../base/errors.ts';
import { memoized } from '../../content/dom/memo.ts';
import { IgnoreRequest } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import type { DownloaderMiddleware, SpiderMiddleware } from '../middleware.ts';
import { dropRequests } from '../middleware/drop-requests.ts';
import { isSitemapRequest } from '../sitemap.ts';

const compiled = memoized((pattern) => new RegExp(pattern));

const patterns = z
  .array(z.string())
  .superRefine((list, context) => {
    for (const pattern of list) {
      try {
        compiled(pattern);
      } catch (error) {
        context.addIssue(`${toError(error).message}. A pattern is a regular expression, in which .* is any text`);
      }
    }
  })
  .default([]);

export const scopeArgs = { under: z.boolean().default(false), include: patterns, exclude: patterns };

type Scope = z.output<z.ZodObject<typeof scopeArgs>>;

const OUT_OF_SCOPE = 'out of scope';

const pathOf = (url: string): string => URL.parse(url)?.pathname ?? '/';

/** The path that a start URL stands for: its folder if it names a file, and otherwise itself. */
export function folderOf(url: string): string {
  return `${pathOf(url).replace(/\/(?:[^/]*\.[a-z]{2,5})?$/i, '')}/`;
}

export function isUnder(url: string, folder: string): boolean {
  return `${pathOf(url)}/`.startsWith(folder);
}

/** A crawl can have many seeds, so each request carries the path of its own. */
function withFolder(request: Request, under: string): Request {
  return { ...request, meta: { ...request.meta, under } };
}

const folderIn = ({ meta }: Request): string | undefined => (typeof meta?.under === 'string' ? meta.under : undefined);

export function isOutside(url: string, folder: string | undefined, { include, exclude }: Scope): boolean {
  if (folder !== undefined && !isUnder(url, folder)) return true;
  const path = url.replace(/^\w+:\/\/[^/]*/, '');
  const matches = (pattern: string): boolean => compiled(pattern).test(url) || compiled(pattern).test(path);
  return exclude.some(matches) || (include.length > 0 && !include.some(matches));
}

const isLimited = ({ under, include, exclude }: Scope): boolean => under || include.length + exclude.length > 0;

/** The request for a start URL, with the path that the crawl is to stay under. */
export function scopedStart(request: Request, url: string, { under }: Scope): Request {
  return under ? withFolder(request, folderOf(url)) : request;
}

/** Drops the links that lead out of the scope, and hands the path down to the rest. */
export const scopeLinks: SpiderMiddleware = (response, next, spider) => {
  const scope = spider.args as Scope;
  if (!isLimited(scope)) return next(response);
  const given = scope.under ? folderIn(response.request) : undefined;
  // A start URL may have moved, as `/docs` to `/manual/`.
  const hasMoved = given !== undefined && !isSitemapRequest(response.request) && !isUnder(response.url, given);
  const folder = hasMoved ? folderOf(response.url) : given;
  const drop = dropRequests(
    OUT_OF_SCOPE,
    (request) => !isSitemapRequest(request) && isOutside(request.url, folder, scope),
  );
  return Promise.resolve(drop(response, next, spider)).then((output) =>
    output.map((value) => (folder !== undefined && 'url' in value ? withFolder(value, folder) : value)),
  );
};

/** Stops a link that redirects out of the scope. A start URL may lead anywhere. */
export const scopeRedirects: DownloaderMiddleware = (request, next, { args, redirects, referrer }) => {
  const scope = args as Scope;
  const isRedirectedLink = redirects > 0 && referrer !== undefined && !isSitemapRequest(request) && !request.file;
  if (isRedirectedLink && isOutside(request.url, scope.under ? folderIn(request) : undefined, scope))
    throw new IgnoreRequest(OUT_OF_SCOPE);
  return next(request);
};
