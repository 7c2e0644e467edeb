import type { JsonObject } from '../base/json.ts';
import type { FinishEvent } from '../model/crawl.ts';
import type { Clock } from './clock.ts';
import type { Ledger } from './ledger.ts';
import type { Queues } from './queues.ts';
import type { Store } from './store.ts';

export type LogLevel = 'DEBUG' | 'INFO' | 'WARNING' | 'ERROR';

/** A line of a crawl's log, which may have more fields. */
export interface LogLine {
  /** Epoch milliseconds. */
  readonly at: number;
  readonly level: LogLevel;
  readonly message: string;
  readonly crawl: string;
}

/** What holds a crawl's state. Commands need no more than this. */
export interface Ports {
  readonly queues: Queues;
  readonly ledger: Ledger;
  readonly store: Store;
  readonly clock: Clock;
}

/** What a worker needs to reach destinations and people. */
export interface Outlets {
  /** Writes any object in S3, by its `s3://` URL, in one step. */
  readonly putObject: (url: string, chunks: AsyncIterable<Uint8Array>) => Promise<void>;
  /** Set on a stack that has a topic for alarms. */
  readonly alert?: (subject: string, text: string) => Promise<void>;
  /** Where workers can tell who is alive: runs `work` while no other does under that name. It stands in for a lease. */
  readonly whileAlone?: <T>(name: string, work: () => Promise<T>) => Promise<T>;
}

/** All that differs between a laptop and Lambda. */
export interface WorkerPorts extends Ports {
  publish(event: FinishEvent): Promise<void>;
  /** Absent where the state is thrown away, as a test's is, so that nothing is delivered and no one is alerted. */
  readonly outlets?: Outlets;
  log(level: LogLevel, message: string, fields?: JsonObject): void;
  /** The value behind a secret's name, or undefined if there is none. */
  secret(name: string): Promise<string | undefined>;
  /** Time until the process may be killed. Infinite locally. */
  remainingMs(): number;
  /** How many partitions a scan reads side by side. By default, all. */
  readonly listsAtOnce?: number;
}
