import { z } from 'zod';
import { rememberSchema } from '../memory/remember.ts';

const limit = z.int().min(0).default(0);

/** Settings for what a crawl follows, keeps and logs, and for when it stops. */
export const crawlSettings = {
  botName: z.string().min(1).default('dragline').describe('The name in the default user agent and in robots.txt.'),
  logEnabled: z.boolean().default(true).describe('Whether anything is logged.'),
  logLevel: z
    .enum(['DEBUG', 'INFO', 'WARNING', 'ERROR', 'CRITICAL'])
    .default('INFO')
    .describe('The least severe level that is logged.'),
  depthLimit: limit.describe('Links more than this many steps from a start URL are dropped. 0 is no limit.'),
  urllengthLimit: z.int().min(0).default(2083).describe('Links with longer URLs are dropped. 0 is no limit.'),
  closespiderPagecount: limit.describe('Stop after this many responses. 0 is no limit; a stack has its own default.'),
  closespiderItemcount: limit.describe('Stop after this many stored items. 0 is no limit.'),
  closespiderErrorcount: limit.describe('Stop after this many failed requests, 4xx answers aside. 0 is no limit.'),
  closespiderTimeout: z.number().min(0).default(0).describe('Stop this many seconds after the start. 0 is no limit.'),
  callbackTimeout: z
    .number()
    .positive()
    .default(60)
    .describe('Seconds that one callback, item pipeline or startRequests may take.'),
  concurrentItems: z.int().min(1).default(100).describe('Items that one worker has in its pipelines at once.'),
  httperrorAllowedCodes: z.array(z.int()).default([]).describe('Statuses besides 2xx that reach callbacks.'),
  httperrorAllowAll: z.boolean().default(false).describe('Whether every status reaches callbacks.'),
  crawlspiderFollowLinks: z.boolean().default(true).describe('Whether rules follow links.'),
  remember: rememberSchema.optional().describe("Overrides the spider's `remember`: skip, revalidate or false."),
  dupefilterDebug: z.boolean().default(false).describe('Whether each duplicate request is logged.'),
  dupefilterIgnoreParams: z
    .array(z.string())
    .default([])
    .describe('Query parameters that do not make a URL new. A final * matches any ending, as in utm_*.'),
};
