import type { Response } from '../spider/response/response.ts';

/** Refusals that cost a request no retry, so that a page which is always refused still ends. */
export const FREE_REFUSALS = { timed: 10, untimed: 2 };

/** RFC 9110 has three forms of date, all in GMT, though the oldest does not say so. Some APIs send ISO 8601. */
function parseDate(text: string): number {
  if (/^\d{4}-.*T.*(Z|[+-]\d\d:\d\d)$/.test(text)) return Date.parse(text);
  return /^[a-z]{3}/i.test(text) ? Date.parse(/GMT|UTC|[+-]\d{4}$/i.test(text) ? text : `${text} GMT`) : NaN;
}

/** The milliseconds of pause that a response asks for: 0 if it names no time ahead, undefined if it asks for none. */
export function askedPauseMs(
  { status, headers }: Pick<Response, 'status' | 'headers'>,
  now: number,
): number | undefined {
  const value = headers['retry-after']?.trim();
  if (status !== 429 && (status !== 503 || value === undefined)) return undefined;
  // A proxy may repeat the header.
  if (/^\d+(\.\d+)?(\s*,\s*\d+)*$/.test(value ?? '')) return Math.max(...value!.split(',').map(Number)) * 1000;
  // Counted on the server's own clock, which may be far from ours.
  const waitMs = parseDate(value ?? '') - (parseDate(headers.date ?? '') || now);
  return waitMs > 0 ? waitMs : 0;
}
