import { Duration } from 'aws-cdk-lib';
import type { StageQueue } from '../lib/protocol/messages.ts';
import type { FunctionName } from './props.ts';

interface Sizing {
  /** The construct id, on which logical ids depend. */
  readonly id: string;
  readonly queue: StageQueue | 'seeds';
  readonly timeout: Duration;
  readonly memorySize: number;
  readonly batchSize: number;
  readonly window?: Duration;
}

/** Only the pipeline has a batching window: with one, a quiet queue can wait 20 s at each link of a "next" chain. */
export const FUNCTIONS: Readonly<Record<FunctionName, Sizing>> = {
  // The default DOWNLOAD_TIMEOUT, and time to hand the page on.
  fetch: { id: 'Fetch', queue: 'requests', timeout: Duration.seconds(210), memorySize: 512, batchSize: 10 },
  // One whole vCPU, which is all that a single thread can use.
  parse: { id: 'Parse', queue: 'responses', timeout: Duration.seconds(210), memorySize: 1769, batchSize: 10 },
  pipeline: {
    id: 'Pipeline',
    queue: 'items',
    timeout: Duration.seconds(210),
    memorySize: 512,
    batchSize: 500,
    window: Duration.seconds(20),
  },
  // The pass that finishes a crawl reads every row of it in one invocation, so its CPU bounds the size of a crawl.
  control: { id: 'Control', queue: 'seeds', timeout: Duration.minutes(5), memorySize: 1769, batchSize: 10 },
};

/** The lowest cap that an event source mapping takes. */
export const MIN_CONCURRENCY = 2;

export function mapFunctions<T>(make: (name: FunctionName, sizing: Sizing) => T): Record<FunctionName, T> {
  const entries = Object.entries(FUNCTIONS).map(([name, sizing]) => [name, make(name as FunctionName, sizing)]);
  return Object.fromEntries(entries) as Record<FunctionName, T>;
}

/** AWS's advice: time for a throttled batch to be tried several times before its messages come back. */
export function visibilityTimeout(name: FunctionName): Duration {
  const { timeout, window } = FUNCTIONS[name];
  return Duration.seconds(6 * timeout.toSeconds() + (window?.toSeconds() ?? 0));
}

const STAGES = ['fetch', 'parse', 'pipeline'] as const;

/** Longer than any stage can run. Control does not count: all that it adds to a crawl raises the crawl's epoch. */
export const GRACE = Duration.seconds(Math.max(...STAGES.map((name) => FUNCTIONS[name].timeout.toSeconds())) + 30);

/** A page that kills its worker shows no activity for up to four visibility timeouts, and is not lost meanwhile. */
export const STALL = Duration.seconds(5 * Math.max(...STAGES.map((name) => visibilityTimeout(name).toSeconds())));
