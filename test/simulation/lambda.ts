import { type Clock, sleep } from '../../lib/ports/clock.ts';
import type { Key, Ledger, Write } from '../../lib/ports/ledger.ts';
import type { WorkerPorts } from '../../lib/ports/ports.ts';
import { createWorker, type Worker } from '../../lib/worker/worker.ts';
import type { Cloud } from './cloud.ts';
import { type Fault, InjectedError, isInjected } from './faults.ts';

const never = <T>() => new Promise<T>(() => {});

/** One execution environment: a worker whose every call takes time and may go wrong. Once dead it does nothing more. */
export class Lambda {
  readonly worker: Worker;
  isDead = false;
  /** While set, no call of this invocation fails. */
  isSpared = false;
  /** Sends the messages of this invocation again, the first time that it is called. */
  repeatBatch = () => {};
  readonly #cloud: Cloud;
  readonly clock: Clock;
  #deadline = 0;
  #end = () => {};

  constructor(cloud: Cloud) {
    this.#cloud = cloud;
    const { now, random } = cloud.clock;
    const after: Clock['after'] = (delayMs, act) =>
      cloud.clock.after(delayMs, () => {
        cloud.current = this;
        if (!this.isDead) act();
      });
    this.clock = { now, random, after };
    const worker = createWorker(cloud.sabotage(this.#ports()), cloud.workerOptions);
    this.worker = { ...worker, sortBytes: cloud.workerOptions.sortBytes ?? worker.sortBytes };
  }

  kill() {
    this.isDead = true;
    this.#end();
  }

  /** Gives undefined if the handler died or ran out of time. */
  invoke<T>(handler: (worker: Worker) => Promise<T>): Promise<T | undefined> {
    const { clock, timeoutMs, bugs } = this.#cloud;
    this.#deadline = clock.now() + timeoutMs;
    const cancel = clock.after(timeoutMs, () => this.kill());
    this.#cloud.current = this;
    return new Promise<T | undefined>((resolve) => {
      this.#end = () => resolve(undefined);
      handler(this.worker).then(resolve, (error) => {
        if (!isInjected(error)) bugs.push(error);
        resolve(undefined);
      });
    }).finally(cancel);
  }

  #meets(fault: Fault) {
    return !this.isSpared && this.#cloud.meets(fault);
  }

  #die<T>(): Promise<T> {
    this.kill();
    return never();
  }

  /** Others get copies of its messages. It wakes as the next pass begins or the next finish is announced, if it has the time. */
  async #oversleep() {
    const { clock, alarms } = this.#cloud;
    this.repeatBatch();
    await new Promise<void>((resolve) => {
      const wake = () => this.clock.after(0, resolve);
      alarms[clock.random() < 0.6 ? 'pass' : 'finish'].push(wake);
      clock.after(this.#deadline - clock.now() - 60_000, wake);
    });
  }

  /** `billed` is how many requests or units the call is, by name. `apply` is given the part of the batch that arrives. */
  async #call<E, T>(name: string, batch: readonly E[], apply: (part: readonly E[]) => Promise<T>, billed = 1) {
    if (batch.length === 0) return apply(batch);
    const cloud = this.#cloud;
    const { random } = cloud.clock;
    const { tag, partition = '' } = batch[0] as Partial<Write>;
    const mayOversleep = name === 'store.put' || tag === 'settling' || (tag === 'open' && partition.includes('#rows'));
    await sleep(this.clock, this.#meets('slow') ? random() * 4000 : 1 + random() * cloud.latencyMs);
    if (mayOversleep && this.#meets('oversleep')) await this.#oversleep();
    cloud.calls[name] = (cloud.calls[name] ?? 0) + billed;
    cloud.onCall(name, this, batch);
    if (this.isDead) return never<T>();
    const some = () => batch.filter(() => random() < 0.5);
    if (this.#meets('throttle')) throw new InjectedError(`${name} was throttled`);
    const isCrash = this.#meets('crash');
    if (isCrash || this.#meets('partial')) {
      const part = some();
      if (part.length > 0) await apply(part);
      if (isCrash) return this.#die<T>();
      throw new InjectedError(`${name} failed in part`);
    }
    if (this.#meets('clientRetry')) await apply(batch);
    const result = await apply(batch);
    if (this.#meets('falseFailure')) throw new InjectedError(`${name} lost its answer`);
    // An answer can be old by the time that it is acted on.
    if (this.#meets('slow')) await sleep(this.clock, random() * 4000);
    return result;
  }

  #ports(): WorkerPorts {
    const cloud = this.#cloud;
    const { ledger, store } = cloud;
    const single = <T>(name: string, apply: () => Promise<T>, billed?: number) => this.#call(name, [0], apply, billed);
    return {
      clock: this.clock,
      ledger: {
        get: <V>(keys: readonly Key[], options?: { consistent?: boolean }) =>
          this.#call('ledger.get', keys, (part) => ledger.get<V>(part, options), keys.length),
        put: <V>(writes: readonly Write<V>[]) =>
          this.#call('ledger.put', writes, (part) => ledger.put(part), writes.length),
        transact: (writes) => single('ledger.transact', () => ledger.transact(writes), writes.length),
        list: <V>(partition: string, options: Parameters<Ledger['list']>[1]) =>
          single('ledger.list', () => {
            if (partition.endsWith('#settlers')) for (const wake of cloud.alarms.pass.splice(0)) wake();
            return ledger.list<V>(partition, options);
          }),
        delete: (keys) => this.#call('ledger.delete', keys, (part) => ledger.delete(part), keys.length),
        add: (key, amounts) => single('ledger.add', () => ledger.add(key, amounts)),
      },
      queues: {
        delayStepMs: cloud.queues.delayStepMs,
        tinyCrawl: cloud.queues.tinyCrawl,
        send: (queue, messages) =>
          this.#call(
            'queues.send',
            messages,
            (part) => cloud.queues.send(queue, part),
            Math.ceil(messages.length / 10),
          ),
        sweepSoon: (crawl, delayMs) => single('queues.send', () => cloud.queues.sweepSoon(crawl, delayMs)),
        backlogged: () => single('queues.backlogged', () => cloud.queues.backlogged()),
      },
      store: {
        put: (key, bytes) => single('store.put', () => store.put(key, bytes)),
        get: (key, range) => single('store.get', () => store.get(key, range)),
        openOutside: (url) => single('store.get', () => store.openOutside(url)),
        list: (prefix) => store.list(prefix),
        delete: (keys) => this.#call('store.delete', keys, (part) => store.delete(part)),
      },
      outlets: { putObject: () => Promise.reject(new Error('The simulation has no other bucket.')) },
      publish: (event) => single('publish', async () => cloud.publish(event)),
      log: (level, message) => void cloud.logs.push(`${level}: ${message}`),
      secret: async () => undefined,
      remainingMs: () => this.#deadline - cloud.clock.now(),
    };
  }
}
