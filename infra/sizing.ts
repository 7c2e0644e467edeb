import { Duration } from 'aws-cdk-lib';
import type { StageQueue } from '../lib/model/messages.ts';
import { STAGES } from '../lib/stages/index.ts';
import { renderStage } from '../lib/stages/render/index.ts';
import type { ByFunction, FunctionName } from './props.ts';

interface Sizing {
  /** The construct id, on which logical ids depend. */
  readonly id: string;
  readonly queue: StageQueue | 'seeds';
  readonly timeout: Duration;
  readonly memorySize: number;
  readonly batchSize: number;
  readonly window?: Duration;
}

/** 1,769 MB is one whole vCPU, which is all that a single thread can use. */
const MEMORY_SIZES: Readonly<Record<FunctionName, number>> = {
  fetch: 512,
  render: 2048,
  parse: 1769,
  pipeline: 512,
  control: 1769,
};
/** The default DOWNLOAD_TIMEOUT, and time to hand the page on. */
const STAGE_TIMEOUT = Duration.seconds(210);

export const constructId = (name: string): string => name[0]!.toUpperCase() + name.slice(1);

const CONTROL = { name: 'control', queue: 'seeds', batchSize: 10, batchWindowMs: undefined } as const;

/** A function for each stage, and one for the seeds and the sweep. */
export const FUNCTIONS = Object.fromEntries(
  [...STAGES, renderStage, CONTROL].map(({ name, queue, batchSize, batchWindowMs }): [string, Sizing] => {
    const window = batchWindowMs === undefined ? undefined : Duration.millis(batchWindowMs);
    const timeout = name === 'control' ? Duration.minutes(5) : STAGE_TIMEOUT;
    return [name, { id: constructId(name), queue, batchSize, window, timeout, memorySize: MEMORY_SIZES[name] }];
  }),
) as Readonly<Record<FunctionName, Sizing>>;

/** Most values that are known only at the deploy are a queue's URL or an ARN, and about this long. */
const TOKEN_LENGTH = 130;

/** About how many bytes of JSON a value will be once it is deployed. */
export function deployedLength(value: unknown): number {
  const text = JSON.stringify(value).replace(/\$\{Token\[AWS\.[^\]]*\]\}/g, 'x'.repeat(14));
  return Buffer.byteLength(text.replace(/\$\{Token\[[^\]]*\]\}/g, 'x'.repeat(TOKEN_LENGTH)));
}

/** The lowest cap that an event source mapping takes. */
export const MIN_CONCURRENCY = 2;

/** The Lambda concurrency that a new account may have. */
export const NEW_ACCOUNT_CONCURRENCY = 10;

/** The functions of a stack that renders pages, or of one that does not. */
export function functionNames(renders = false): FunctionName[] {
  return (Object.keys(FUNCTIONS) as FunctionName[]).filter((name) => renders || name !== 'render');
}

export function mapFunctions<T>(
  names: readonly FunctionName[],
  make: (name: FunctionName, sizing: Sizing) => T,
): ByFunction<T> {
  return Object.fromEntries(names.map((name) => [name, make(name, FUNCTIONS[name])])) as ByFunction<T>;
}

/** Time for a cold start before a function's own, and for Lambda to delete the batch after it. */
const MARGIN = Duration.seconds(30);

/** A dead worker's batch comes again as soon as a live one must have ended. */
export function visibilityTimeout(name: FunctionName): Duration {
  const { timeout, window } = FUNCTIONS[name];
  return Duration.seconds(timeout.toSeconds() + (window?.toSeconds() ?? 0) + MARGIN.toSeconds());
}

/**
 * On a solo queue a receive counts as a death, so it follows AWS's advice: time for a throttled message to be tried
 * several times. The handler cuts that short as soon as it runs.
 */
export function soloVisibilityTimeout(name: FunctionName): Duration {
  return Duration.seconds(6 * FUNCTIONS[name].timeout.toSeconds());
}

/** Longer than any stage can run. Control does not count: all that it adds to a crawl raises the crawl's epoch. */
export const GRACE = STAGE_TIMEOUT.plus(MARGIN);

/** A message that is not lost can show no activity for this long: it kills four workers, or waits out SQS's longest delay. */
export const STALL = Duration.minutes(30);
