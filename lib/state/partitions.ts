/** One DynamoDB partition takes 1,000 writes a second, and a request needs three. */
export const SHARDS = '0123456789abcdef'.split('');

/** Kinds of working state that belong to one crawl and go when it is deleted. */
const CRAWL_STATE = [
  'counters',
  'hosts',
  'logins',
  'cookies',
  'state',
  'strikes',
  'parked',
  'alarms',
  'robots',
  'scans',
  'archive',
  'answered',
  'outages',
  'pauses',
  'settlers',
  'shells',
  'writing',
] as const;
const SHARDED_STATE = ['rows', 'keys'] as const;

/** Every partition of a crawl starts with this. Crawl ids hold no `#`. */
export function crawlPrefix(crawl: string): string {
  return `${crawl}#`;
}

export function crawlPartition(crawl: string, kind: (typeof CRAWL_STATE)[number]): string {
  return crawlPrefix(crawl) + kind;
}

/** The partition for an id in hex. */
export function shardPartition(crawl: string, kind: (typeof SHARDED_STATE)[number], id: string): string {
  return `${crawlPrefix(crawl)}${kind}${id[0]}`;
}

export const isRowPartition = (partition: string): boolean => partition.endsWith('#rows', partition.length - 1);

export function shardPartitions(crawl: string, kind: (typeof SHARDED_STATE)[number]): string[] {
  return SHARDS.map((shard) => shardPartition(crawl, kind, shard));
}

/** The partitions that grow with a crawl's pages and items. Their entries expire by themselves. */
export function shardedPartitions(crawl: string): string[] {
  return SHARDED_STATE.flatMap((kind) => shardPartitions(crawl, kind));
}

/** The rest of a crawl's partitions. */
export function smallPartitions(crawl: string): string[] {
  return CRAWL_STATE.map((kind) => crawlPartition(crawl, kind));
}

export const WORK_PREFIX = 'work/';

/** Where in the store a crawl keeps its chunks and large seeds. */
export function workPrefix(crawl: string): string {
  return `${WORK_PREFIX}${crawl}/`;
}

export function itemPartKey(crawl: string, job: string, digest: string): string {
  return `${workPrefix(crawl)}${job}-${digest}`;
}
