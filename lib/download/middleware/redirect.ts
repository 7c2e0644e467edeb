import { methodOf, NO_BODY } from '../../model/request/encode-body.ts';
import { RequestError } from '../../model/request/errors.ts';
import { withoutHeaders } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import { sealSecrets } from '../../model/request/secret.ts';
import { resolveUrl, urlProblem } from '../../model/web/url.ts';
import { Response } from '../../spider/response/response.ts';
import type { BuiltIn } from './attempt.ts';

const STATUSES = [301, 302, 303, 307, 308];
const BODY_HEADERS = /^content-(?:type|length|encoding|language|location)$/i;
const ORIGIN_HEADERS = /^(?:authorization|cookie|host)$/i;

/** The request for another URL. Credentials, secrets among them, stay with the origin that they were meant for. */
export function redirected(original: Request, target: URL, asGet: boolean): Request {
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
    const isDowngrade = from.protocol === 'https:' && target.protocol === 'http:';
    request = withoutHeaders(
      { ...request, auth: undefined, cookies: undefined },
      (name) => ORIGIN_HEADERS.test(name) || isSecret(name) || (isDowngrade && name.toLowerCase() === 'referer'),
    );
  }
  return sealSecrets({ ...request, url: target.href });
}

/** A URL in a header is bytes, in no stated encoding. Escaping them sends the server back what it sent. */
export function escapeHighBytes(value: string): string {
  return value.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** The request that a redirect asks for, by the Fetch Standard's rules; undefined if there is none to follow. */
export function redirectTarget(request: Request, { status, headers, url }: Response): Request | undefined {
  if (!STATUSES.includes(status) || !headers.location) return undefined;
  if (request.dontRedirect || request.handleHttpstatusList?.includes(status)) return undefined;
  const target = resolveUrl(escapeHighBytes(headers.location), url);
  const problem = target
    ? urlProblem(target.href)
    : `${JSON.stringify(headers.location.slice(0, 200))} is not a valid URL.`;
  if (problem) throw new RequestError('bad redirect', problem);
  const method = methodOf(request);
  return redirected(request, target!, status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST');
}

export const redirect: BuiltIn = async (request, next, _context, attempt) => {
  const result = await next(request);
  if (!(result instanceof Response)) return result;
  attempt.status = result.status;
  return redirectTarget(request, result) ?? result;
};
