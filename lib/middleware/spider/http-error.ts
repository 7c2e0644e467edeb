import { STATUS_CODES } from 'node:http';
import { RequestError } from '../../spider/failure.ts';
import type { SpiderMiddleware } from '../../spider/middleware.ts';

/** A status that the callback does not handle. Unlike a callback's own error, it goes to the errback. */
export class HttpError extends RequestError {
  constructor(status: number) {
    super(`http ${status}`, `The server answered ${status} ${STATUS_CODES[status] ?? ''}`.trim());
  }
}

export const httpError: SpiderMiddleware = (response, next, { settings }) => {
  const { status, request } = response;
  const isHandled =
    (status >= 200 && status < 300) ||
    settings.httperrorAllowAll ||
    (request.handleHttpstatusList ?? settings.httperrorAllowedCodes).includes(status);
  return isHandled ? next(response) : [new HttpError(status)];
};
