import { z } from 'zod';
import { describeIssues, toError, UsageError } from '../../base/errors.ts';
import { assertJson, type JsonObject } from '../../base/json.ts';
import { parseExactly } from '../../model/exact-json.ts';
import { isS3Url } from './long-list.ts';
import type { Seed } from './seeding.ts';
import { checkUrls, readUrlList, type Rejection, type UrlList } from './url-list.ts';

const object = z.custom<JsonObject>(
  (value) => z.record(z.string(), z.unknown()).safeParse(value).success,
  'expected an object',
);

/** The JSON form of a message on the seeds queue: a public contract. */
export const seedBodySchema = z.strictObject({
  url: z.string().optional(),
  urls: z.array(z.string()).optional(),
  /** An `s3://` object that lists URLs, in place of `url` and `urls`. */
  list: z.string().max(1100).refine(isS3Url, 'expected an s3:// URL').optional(),
  // It is a key in the ledger before it is known to name a spider.
  spider: z.string().min(1).max(100).optional(),
  crawl: z.string().optional(),
  meta: object.optional(),
  args: object.optional(),
  settings: object.optional(),
  /** The sender's own id for this seed. Sending it twice then adds it once. */
  id: z.string().min(1).optional(),
  /** The id of a finished crawl, whose failed and cut-off requests this crawl starts from. */
  retry: z.string().optional(),
  /** If false, the seed joins no crawl: it starts one, or does nothing while one with its arguments is unfinished. */
  overlap: z.boolean().optional(),
});
export type SeedBody = z.infer<typeof seedBodySchema>;

export interface ParsedSeed {
  /** Absent when nothing in the body can be used. */
  readonly seed?: Partial<Seed> & { readonly retry?: string };
  readonly rejections: readonly Rejection[];
}

function readJson(text: string): SeedBody {
  let json: unknown;
  try {
    json = parseExactly(text);
    assertJson(json, 'The seed');
  } catch (error) {
    throw new UsageError(`The seed is not usable JSON: ${toError(error).message}`);
  }
  const { data, error } = seedBodySchema.safeParse(Array.isArray(json) ? { urls: json } : json);
  if (error) throw new UsageError(describeIssues(error.issues));
  if (Object.keys(data).length === 0) throw new UsageError('The seed needs a "url", or a "spider" to start.');
  if (data.retry !== undefined && (data.url ?? data.urls ?? data.list ?? data.args) !== undefined) {
    throw new UsageError('A seed with "retry" takes its URLs and arguments from that crawl, and cannot give its own.');
  }
  if (data.list !== undefined && (data.url ?? data.urls) !== undefined)
    throw new UsageError('A seed with "list" takes its URLs from that object, and cannot give its own.');
  return data;
}

function withUrls({ urls, rejections }: UrlList, rest?: ParsedSeed['seed'], meta?: JsonObject): ParsedSeed {
  if (urls.length + rejections.length === 0) throw new UsageError('The seed has no URL.');
  return { seed: urls.length > 0 ? { ...rest, urls: urls.map((url) => ({ url, meta })) } : undefined, rejections };
}

/** Reads one URL, a list of URLs, or JSON. A bad URL is rejected alone; a body that is bad as a whole throws. */
export function parseSeedBody(text: string): ParsedSeed {
  if (isS3Url(text.trim()) && !text.trim().includes('\n')) return parseSeedBody(JSON.stringify({ list: text.trim() }));
  if (!/^\s*[{[]/.test(text)) return withUrls(readUrlList(text));
  const { url, urls, list, meta, ...rest } = readJson(text.trim());
  if (list !== undefined) return { seed: { ...rest, list: { url: list, meta } }, rejections: [] };
  if (url === undefined && urls === undefined) return { seed: rest, rejections: [] };
  return withUrls(checkUrls([...(url === undefined ? [] : [url]), ...(urls ?? [])]), rest, meta);
}

/** The sender's own id, even of a seed that is bad in some other way. */
export function senderIdOf(text: string): string | undefined {
  try {
    return seedBodySchema.shape.id.parse((JSON.parse(text) as SeedBody).id);
  } catch {
    return undefined;
  }
}
