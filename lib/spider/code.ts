import { z } from 'zod';
import { sha1 } from '../base/hash.ts';
import { pipelinesIn } from './pipeline.ts';
import type { Spider } from './spider.ts';

/** The key under which a spider or a project's config has its `Sources`. Whatever loads its file sets it. */
export const SOURCES = Symbol('sources');

/** Digests of the user's files, each with all that it imports from the project. */
export interface Sources {
  /** Of those that hold its callbacks and spider middleware. */
  readonly extraction: string;
  /** Of those that hold its pipelines. */
  readonly pipelines: string;
}

export function sourcesIn(holder: object): Sources {
  return (holder as { [SOURCES]?: Sources })[SOURCES] ?? { extraction: '', pipelines: '' };
}

/** Enough for a rule's patterns, and it ends any circle. */
const MAX_DEPTH = 6;

/** Text that changes when a function, pattern or value within does. It cannot see what a function refers to. */
function describe(value: unknown, depth = 0): string {
  if (typeof value !== 'object' || value === null || value instanceof RegExp) return String(value);
  if (value instanceof z.ZodType || depth > MAX_DEPTH) return '';
  const entries = value instanceof Set || value instanceof Map ? [...value.entries()] : Object.entries(value);
  return `(${entries.map((entry: unknown[]) => entry.map((part) => describe(part, depth + 1)).join(':')).join()})`;
}

/** A digest of the code that turns a page into items and requests. */
export function extractionDigest(spider: Spider): string {
  const { callbacks, rules, spiderMiddleware, parser, allowedDomains, sitemapRules, sitemapFollow } = spider;
  return sha1(
    sourcesIn(spider).extraction,
    describe([callbacks, rules, spiderMiddleware, parser, allowedDomains, sitemapRules, sitemapFollow]),
  );
}

/** A digest of the code that turns an item into a row. A pipeline's own fields may be its state, so only functions count. */
export function pipelinesDigest(spider: Spider): string {
  return sha1(
    sourcesIn(spider).pipelines,
    describe(
      pipelinesIn(spider.pipelines).map((each) =>
        typeof each === 'function' ? each : Reflect.get(each, 'processItem'),
      ),
    ),
  );
}
