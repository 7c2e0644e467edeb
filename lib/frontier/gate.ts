import { throughPort } from '../model/request/errors.ts';
import type { Response } from '../spider/response/response.ts';
import { type HostGate, type Passage, Wait } from '../worker/frontier.ts';
import type { Pacer } from './pacer.ts';

/** One host, as a local crawl or a deployed batch holds it. */
export interface Host {
  readonly pacer: Pacer;
  /** Whether one more request may wait in memory. */
  readonly hasRoom: boolean;
  /** What it must first learn from the ledger, if anything. */
  prepare(): Promise<void> | undefined;
  /** Told that a request has come to the pacer. */
  keep(): void;
}

/** Leads each request to its host's pacer. */
export class Gate implements HostGate {
  readonly #hostOf: (name: string) => Host;

  constructor(hostOf: (name: string) => Host) {
    this.#hostOf = hostOf;
  }

  admit(name: string): Promise<() => void> {
    return this.#at(name, true, ({ pacer }) => Promise.resolve(pacer.admit()));
  }

  pass(name: string, passage: Passage): Promise<Response> {
    return this.#at(name, passage.patientUntil === undefined && !passage.isAdmitted, (host) => {
      host.keep();
      return host.pacer.pass(passage);
    });
  }

  #at<T>(name: string, needsRoom: boolean, enter: (host: Host) => Promise<T>): Promise<T> {
    const host = this.#hostOf(name);
    host.pacer.findLimits();
    const go = (): Promise<T> =>
      needsRoom && !host.hasRoom ? Promise.reject(new Wait(name, host.pacer.freeAt)) : enter(host);
    const preparing = host.prepare();
    return preparing ? throughPort(preparing).then(go) : go();
  }
}
