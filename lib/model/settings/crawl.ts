import { z } from 'zod';
import { isStorable } from '../destinations.ts';
import { rememberSchema } from '../request/remember.ts';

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
  depthPriority: z
    .int()
    .default(0)
    .describe(
      "Taken from a request's priority for each step from a start URL: 1 is breadth first, and -1 depth first.",
    ),
  urllengthLimit: z.int().min(0).default(2083).describe('Links with longer URLs are dropped. 0 is no limit.'),
  pathRepeatLimit: z
    .int()
    .min(0)
    .optional()
    .describe('Links whose path has one folder name more often than this are dropped. 0 follows every endless path.'),
  skipTraps: z
    .boolean()
    .default(true)
    .describe('Whether the variants of a path, or ever deeper paths, are given up once they bring nothing new.'),
  skipActionLinks: z
    .boolean()
    .default(true)
    .describe('Whether links that act, as by logging out or deleting, are left out where links are gathered.'),
  skipOtherViews: z
    .boolean()
    .default(true)
    .describe("Whether `documents` leaves out a document's other views, such as its print form or an old revision."),
  robotsTagsObey: z
    .boolean()
    .default(false)
    .describe('Whether rel=nofollow, and nofollow and noindex in a robots meta element or X-Robots-Tag, are obeyed.'),
  closespiderPagecount: limit.describe('Stop after this many responses. 0 is no limit; a stack has its own default.'),
  closespiderItemcount: limit.describe('Stop after this many stored items. 0 is no limit.'),
  closespiderErrorcount: limit.describe('Stop after this many failed requests, 4xx answers aside. 0 is no limit.'),
  closespiderTimeout: z.number().min(0).default(0).describe('Stop this many seconds after the start. 0 is no limit.'),
  maxFailedShare: z
    .number()
    .min(0)
    .max(1)
    .default(0.5)
    .describe(
      'A crawl fails if more than this share of its requests do, 404 and 410 aside, or of its items are invalid.',
    ),
  callbackTimeout: z
    .number()
    .positive()
    .default(60)
    .describe('Seconds that one callback, item pipeline or startRequests may take.'),
  concurrentItems: z.int().min(1).default(100).describe('Items that one worker has in its pipelines at once.'),
  parseThreads: z
    .int()
    .min(0)
    .max(64)
    .optional()
    .describe("Threads for a local crawl's callbacks, beside its own. By default only the built-in spider starts any."),
  httperrorAllowedCodes: z.array(z.int()).default([]).describe('Statuses besides 2xx that reach callbacks.'),
  httperrorAllowAll: z.boolean().default(false).describe('Whether every status reaches callbacks.'),
  crawlspiderFollowLinks: z.boolean().default(true).describe('Whether rules follow links.'),
  content: z
    .boolean()
    .default(false)
    .describe("Whether `site` stores each page's main content, and each document's, in `documents`."),
  contentKeep: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('A CSS selector for what `site` stores as the content of a page that has it.'),
  contentDrop: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('A CSS selector for what `site` leaves out of the content.'),
  remember: rememberSchema.optional().describe("Overrides the spider's `remember`: skip, revalidate or false."),
  trackChanges: z
    .boolean()
    .default(true)
    .describe(
      "Whether a finished crawl is compared with its spider's earlier ones, for `changes` and the `_current` views.",
    ),
  deliverTo: z
    .array(
      z.string().min(1).max(2000).refine(isStorable, 'a URL with a password would be stored. Use --to, or secret:NAME'),
    )
    .default([])
    .describe("Destinations besides the spider's own, as `--to` gives them."),
  recordLinks: z
    .boolean()
    .default(false)
    .describe('Whether `requests` has the links of each page, so that `broken_links` gives every page with one.'),
  compactResults: z
    .boolean()
    .default(false)
    .describe("Whether a finished crawl's files are rewritten as Parquet. On a stack the default is true."),
  dupefilterDebug: z.boolean().default(false).describe('Whether each duplicate request is logged.'),
  dupefilterIgnoreParams: z
    .array(z.string())
    .default([])
    .describe('Query parameters that do not make a URL new. A final * matches any ending, as in utm_*.'),
  dupefilterSessionParams: z
    .array(z.string().min(1))
    .default(['jsessionid', 'phpsessid', 'aspsessionid*', 'cfid', 'cftoken', 'oscsid', 'zenid'])
    .describe('Session ids, which do not make a URL new in its path or query, in any letter case. [] keeps them all.'),
};
