import { unescape } from 'node:querystring';
import { Secret, secretValue } from '../../model/request/secret.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import type { Position, Run } from '../../results/edition/cursors.ts';
import type { Step } from '../feed/difference.ts';
import type { Table } from '../../results/tables/tables.ts';

/** A run, as a destination is told of it. */
export interface Sending {
  readonly spider: string;
  readonly sender: string;
  readonly run: Run;
  /** The run that it builds on. Without one, it holds every row. */
  readonly taken?: Run;
  /** They have the names by which users know them. */
  readonly tables: readonly Table[];
  /** What it takes to get to the run's edition from that of an earlier run, or from nothing. */
  stepsFrom(taken?: Run): Promise<Step[]>;
  savePosition(position: Position): Promise<void>;
  isOutOfTime(): boolean;
}

/** How one kind of destination takes a run. */
export interface Sink {
  /** Where it is, with no password. */
  readonly place: string;
  /** Sends what is left of it. One that keeps its own record may find that it has lost the earlier run. */
  send(sending: Sending): Promise<'done' | 'lost' | 'later'>;
  close?(): Promise<void>;
}

/** A shorter value would be found by chance. */
const MIN_HIDDEN_LENGTH = 4;

/** Reads secrets for one destination, and keeps their values and URLs' passwords out of its errors. */
export class Secrets {
  readonly #ports: WorkerPorts;
  readonly #values = new Set<string>();

  constructor(ports: WorkerPorts) {
    this.#ports = ports;
  }

  async read(given: string | Secret): Promise<string> {
    const value = given instanceof Secret ? await secretValue(this.#ports, given.secret) : given;
    const text = given instanceof Secret ? (given.prefix ?? '') + value : value;
    const url = URL.parse(text);
    const passwords = url ? [url.password, unescape(url.password), url.searchParams.get('password') ?? ''] : [];
    for (const each of [given instanceof Secret ? value : '', ...passwords])
      if (each.length >= MIN_HIDDEN_LENGTH) this.#values.add(each);
    return text;
  }

  hide(text: string): string {
    for (const value of this.#values) text = text.replaceAll(value, '[secret]');
    return text;
  }
}
