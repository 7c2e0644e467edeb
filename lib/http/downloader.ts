import { request as send } from 'undici';
import { toError } from '../base/errors.ts';
import { RequestError } from '../spider/failure.ts';
import type { DownloadContext } from '../spider/middleware.ts';
import type { Request } from '../spider/request.ts';
import { Response } from '../spider/response.ts';

/** One HTTP exchange: no redirects and no retries. */
export async function download(request: Request, { settings }: DownloadContext): Promise<Response> {
  try {
    const { statusCode, headers, body } = await send(request.url, {
      method: request.method?.toUpperCase() ?? 'GET',
      headers: request.headers as Record<string, string>,
      body: request.body,
      signal: AbortSignal.timeout(settings.downloadTimeout * 1000),
    });
    const joined = Object.entries(headers).map(([name, value]) => [
      name,
      [value].flat().join(name === 'set-cookie' ? '\n' : ', '),
    ]);
    return new Response(request, { status: statusCode, headers: Object.fromEntries(joined), body: await body.bytes() });
  } catch (error) {
    throw new RequestError('connection error', toError(error).message, { retryable: true, cause: error });
  }
}
