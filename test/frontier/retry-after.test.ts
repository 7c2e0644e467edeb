import { expect, test } from 'vitest';
import { askedPauseMs } from '../../lib/frontier/retry-after.ts';

const NOW = Date.UTC(2030, 0, 1);

test.for<[status: number, retryAfter: string | undefined, pauseMs: number | undefined, date?: string]>([
  [429, '120', 120_000],
  [503, ' 7200 ', 7_200_000],
  [429, '1.5', 1500],
  [429, '5, 30', 30_000],
  [429, 'Tue, 01 Jan 2030 03:00:00 GMT', 10_800_000],
  [429, 'Tuesday, 01-Jan-30 00:01:00 GMT', 60_000],
  [429, 'Tue Jan  1 00:01:00 2030', 60_000],
  [429, '2030-01-01T00:01:00Z', 60_000],
  [503, 'Mon, 01 Jan 2001 00:01:00 GMT', 60_000, 'Mon, 01 Jan 2001 00:00:00 GMT'],
  [429, 'Mon, 01 Jan 2001 00:01:00 GMT', 0],
  [429, '-5', 0],
  [429, 'soon', 0],
  [429, undefined, 0],
  [503, undefined, undefined],
  [200, '120', undefined],
  [500, '120', undefined],
])('%i with Retry-After %j asks for %s ms', ([status, retryAfter, pauseMs, date]) => {
  const headers = { ...(retryAfter !== undefined && { 'retry-after': retryAfter }), ...(date && { date }) };
  expect(askedPauseMs({ status, headers }, NOW)).toBe(pauseMs);
});
