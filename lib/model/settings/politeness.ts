import { z } from 'zod';
import { parseHost } from '../web/host-name.ts';

const seconds = z.number().min(0).max(86_400);
const slot = z.strictObject({
  concurrency: z.int().min(1).optional(),
  delay: seconds.optional(),
  randomizeDelay: z.boolean().optional(),
});

/** Settings for how hard a host is worked. */
export const politenessSettings = {
  concurrentRequests: z.int().min(1).default(16).describe('Downloads that one worker makes at once.'),
  concurrentRequestsPerDomain: z
    .int()
    .min(1)
    .default(8)
    .describe('Downloads from one host at once, across all workers.'),
  downloadDelay: seconds.default(0).describe('The least seconds between two requests to one host, across all workers.'),
  randomizeDownloadDelay: z.boolean().default(false).describe('Whether each delay is lengthened by up to a half.'),
  downloadSlots: z
    .record(z.string(), slot)
    .refine((slots) => Object.keys(slots).every(parseHost), 'Each key must be a host, such as example.com')
    .default({})
    .describe('By host, its own concurrency, delay and randomizeDelay.'),
  autothrottleEnabled: z.boolean().default(false).describe("Whether a host's delay follows its response times."),
  autothrottleStartDelay: seconds.default(5).describe("AutoThrottle's first delay, in seconds."),
  autothrottleMaxDelay: seconds.default(60).describe("AutoThrottle's longest delay, in seconds."),
  autothrottleTargetConcurrency: z
    .number()
    .positive()
    .default(1)
    .describe('The average number of downloads from one host at once that AutoThrottle aims for.'),
  autothrottleDebug: z.boolean().default(false).describe("Whether AutoThrottle's delay is logged with each response."),
  retryAfterMax: seconds.default(86_400).describe('The longest pause, in seconds, that one Retry-After can ask for.'),
  robotstxtObey: z.boolean().default(true).describe('Whether robots.txt and its Crawl-delay are obeyed.'),
  robotstxtUserAgent: z
    .string()
    .default('')
    .describe('The name to look for in robots.txt, in place of those in USER_AGENT and BOT_NAME.'),
};
