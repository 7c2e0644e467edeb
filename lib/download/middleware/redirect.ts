import { isHarmless } from '../../model/request/credentials.ts';
import { methodOf, NO_BODY } from '../../model/request/encode-body.ts';
import { RequestError } from '../../model/request/errors.ts';
import { withoutHeaders } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import { sealSecrets } from '../../model/request/secret.ts';
import { matchHosts } from '../../model/web/host-patterns.ts';
import { BROWSERS_POLICY } from '../../model/web/referrer.ts';
import { maskLogins, resolveUrl, urlProblem } from '../../model/web/url.ts';
import type { DownloadContext } from '../../spider/middleware.ts';
import { Response } from '../../spider/response/response.ts';
import type { BuiltIn } from './attempt.ts';
import { refererFor } from './referer.ts';

const STATUSES = [301, 302, 303, 307, 308];
const BODY_HEADERS = /^content-(?:type|length|encoding|language|location)$/i;

type Context = Pick<DownloadContext, 'settings' | 'stats'>;

/** The request for another URL. Credentials stay with the origin that they were meant for, and any header may be one. */
export function redirected(original: Request, target: URL, asGet: boolean, context: Context): Request {
  let request = sealSecrets(original);
  const from = new URL(request.url);
  // The form of a GET is its query, and the target has its own.
  if (asGet || (request.form && methodOf(request) === 'GET')) {
    request = withoutHeaders({ ...request, ...NO_BODY, method: undefined }, (name) => BODY_HEADERS.test(name));
  }
  if (from.origin !== target.origin) {
    const paths = sealSecrets(request).secrets?.map(({ path }) => path) ?? [];
    if (paths.some(([option]) => option === 'form' || option === 'json')) {
      throw new RequestError(
        'secret in redirect',
        `The body holds a secret, so it is not sent on to ${target.origin}.`,
      );
    }
    const isSecret = (name: string): boolean => paths.some(([option, key]) => option === 'headers' && key === name);
    const isTrusted = matchHosts(context.settings.credentialHosts)(target);
    const headers: Record<string, string> = {};
    let isWithheld = false;
    for (const [name, value] of Object.entries(request.headers ?? {}) as [string, string][]) {
      if (/^host$/i.test(name)) continue;
      if (isTrusted || (isHarmless(name, value) && !isSecret(name))) headers[name] = value;
      else if (!/^referer$/i.test(name)) isWithheld = true;
      else {
        const shortened = refererFor(value, target.href, BROWSERS_POLICY);
        if (shortened) headers[name] = shortened;
      }
    }
    if (isWithheld) context.stats.inc('withheld/headers in a redirect');
    request = { ...request, headers: request.headers && headers, auth: undefined, cookies: undefined };
  }
  return sealSecrets({ ...request, url: target.href });
}

/** A URL in a header is bytes, in no stated encoding. Escaping them sends the server back what it sent. */
export function escapeHighBytes(value: string): string {
  return value.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** The request that a redirect asks for, by the Fetch Standard's rules; undefined if there is none to follow. */
export function redirectTarget(
  request: Request,
  { status, headers, url }: Response,
  context: Context,
): Request | undefined {
  if (!STATUSES.includes(status) || !headers.location) return undefined;
  if (request.dontRedirect || request.handleHttpstatusList?.includes(status)) return undefined;
  const target = resolveUrl(escapeHighBytes(headers.location), url);
  const problem = target
    ? urlProblem(target.href)
    : `${JSON.stringify(maskLogins(headers.location).slice(0, 200))} is not a valid URL.`;
  if (problem) throw new RequestError('bad redirect', problem);
  const method = methodOf(request);
  return redirected(request, target!, status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST', context);
}

export const redirect: BuiltIn = async (request, next, context, attempt) => {
  const result = await next(request);
  if (!(result instanceof Response)) return result;
  attempt.status = result.status;
  return redirectTarget(request, result, context) ?? result;
};
