import { z } from 'zod';
import { describeIssues, toError, UsageError } from '../base/errors.ts';
import { assertJson, type JsonObject } from '../base/json.ts';
import { urlProblem } from '../http/url.ts';
import type { Seed } from './seeding.ts';

const object = z.custom<JsonObject>(
  (value) => z.record(z.string(), z.unknown()).safeParse(value).success,
  'expected an object',
);

/** The JSON form of a message on the seeds queue: a public contract. */
export const seedBodySchema = z.strictObject({
  url: z.string().optional(),
  urls: z.array(z.string()).optional(),
  spider: z.string().optional(),
  crawl: z.string().optional(),
  meta: object.optional(),
  args: object.optional(),
  settings: object.optional(),
  /** The sender's own id for this seed. Sending it twice then adds it once. */
  id: z.string().min(1).optional(),
  /** The id of a finished crawl, whose failed requests this crawl starts from. */
  retry: z.string().optional(),
});
export type SeedBody = z.infer<typeof seedBodySchema>;

export interface Rejection {
  readonly body: string;
  readonly reason: string;
}

export interface ParsedSeed {
  /** Absent when nothing in the body can be used. */
  readonly seed?: Partial<Seed> & { readonly retry?: string };
  readonly rejections: readonly Rejection[];
}

function readBody(text: string): SeedBody {
  if (!/^[{[]/.test(text)) return { urls: text.split(/[\r\n]+/).filter((line) => line.trim() !== '') };
  let json: unknown;
  try {
    json = JSON.parse(text);
    assertJson(json, 'The seed');
  } catch (error) {
    throw new UsageError(`The seed is not usable JSON: ${toError(error).message}`);
  }
  const { data, error } = seedBodySchema.safeParse(json);
  if (error) throw new UsageError(describeIssues(error.issues));
  if (Object.keys(data).length === 0) throw new UsageError('The seed needs a "url", or a "spider" to start.');
  return data;
}

/** Reads one URL, lines of URLs, or JSON. A bad URL is rejected alone; a body that is bad as a whole throws. */
export function parseSeedBody(text: string): ParsedSeed {
  const { url, urls, meta, ...rest } = readBody(text.trim());
  if (url === undefined && urls === undefined) return { seed: rest, rejections: [] };
  const given = [...(url === undefined ? [] : [url]), ...(urls ?? [])].map((line) => line.trim());
  if (given.length === 0) throw new UsageError('The seed has no URL.');
  const rejections: Rejection[] = [];
  const good = given.filter((body) => {
    const reason = urlProblem(body);
    return reason === undefined || !rejections.push({ body, reason });
  });
  return { seed: good.length > 0 ? { ...rest, urls: good.map((url) => ({ url, meta })) } : undefined, rejections };
}
