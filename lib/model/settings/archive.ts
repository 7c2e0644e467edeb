import { z } from 'zod';

const size = z.int().min(0);

/** Settings for keeping pages and files, and for crawling what was kept. */
export const archiveSettings = {
  archive: z.boolean().default(false).describe('Whether every exchange is kept as WARC.'),
  replay: z
    .string()
    .min(1)
    .optional()
    .describe('The crawl whose archive stands in for the network. `dragline reparse` and `--replay` set it.'),
  replayDownloadMissing: z
    .boolean()
    .default(false)
    .describe('Whether a request that the replayed archive lacks is downloaded, and not skipped.'),
  filesMaxsize: size.default(2 * 1024 ** 3).describe('Bytes that a downloaded file may have. 0 is no limit.'),
  filesTimeout: z
    .number()
    .positive()
    .default(3600)
    .describe("Seconds that one file's download may take. A stack allows about 180."),
  filesExpires: z
    .number()
    .min(0)
    .default(0)
    .describe("Days for which an earlier crawl's copy of a file is trusted without asking the server."),
  imagesMinWidth: size.default(0).describe('A downloaded image that is narrower, in pixels, is not stored.'),
  imagesMinHeight: size.default(0).describe('A downloaded image that is less high, in pixels, is not stored.'),
};
