import { isChallenge } from '../../content/challenge.ts';
import { RequestError } from '../../model/request/errors.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import { statusText } from '../../model/web/status-text.ts';
import type { SpiderMiddleware } from '../middleware.ts';
import type { Response } from '../response/response.ts';

/** An answer that the callback does not handle. Unlike a callback's own error, it goes to the errback. */
export class HttpError extends RequestError {}

/** Why a callback is not to get this response, if it is not. */
export function httpErrorOf(response: Response, settings: ResolvedSettings): HttpError | undefined {
  const { status, request } = response;
  if (settings.httperrorAllowAll || (request.handleHttpstatusList ?? settings.httperrorAllowedCodes).includes(status))
    return undefined;
  if (status < 200 || status >= 300)
    return new HttpError(`http ${status}`, `The server answered ${status} ${statusText(status) ?? ''}`.trim());
  return isChallenge(response.headers, response.body)
    ? new HttpError('challenge page', `The server answered ${status} with a test for bots, in place of the page`)
    : undefined;
}

export const httpError: SpiderMiddleware = (response, next, { settings }) => {
  const error = httpErrorOf(response, settings);
  return error ? [error] : next(response);
};
