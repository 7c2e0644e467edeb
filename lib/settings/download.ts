import { z } from 'zod';

/** Settings for how one request is downloaded. */
export const downloadSettings = {
  downloadTimeout: z.number().positive().default(180).describe('Seconds that one download may take in all.'),
  redirectMaxTimes: z.int().min(0).default(20).describe('Redirects that one request may follow.'),
  retryTimes: z.int().min(0).default(2).describe('Further attempts after a download fails.'),
};
