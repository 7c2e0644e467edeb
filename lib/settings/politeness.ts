import { z } from 'zod';

/** Settings for how hard a host is worked. */
export const politenessSettings = {
  concurrentRequests: z.int().min(1).default(16).describe('Downloads that one worker makes at once.'),
  concurrentRequestsPerDomain: z.int().min(1).default(8).describe('Downloads from one host at once.'),
};
