import { isChallenge } from '../../content/challenge.ts';
import { RequestError } from '../../model/request/errors.ts';
import { statusText } from '../../model/web/status-text.ts';
import type { SpiderMiddleware } from '../middleware.ts';

/** An answer that the callback does not handle. Unlike a callback's own error, it goes to the errback. */
export class HttpError extends RequestError {}

export const httpError: SpiderMiddleware = (response, next, { settings }) => {
  const { status, request } = response;
  if (settings.httperrorAllowAll || (request.handleHttpstatusList ?? settings.httperrorAllowedCodes).includes(status))
    return next(response);
  if (status < 200 || status >= 300)
    return [new HttpError(`http ${status}`, `The server answered ${status} ${statusText(status) ?? ''}`.trim())];
  return isChallenge(response.headers, response.body)
    ? [new HttpError('challenge page', `The server answered ${status} with a test for bots, in place of the page`)]
    : next(response);
};
