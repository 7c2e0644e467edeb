import { z } from 'zod';
import { formatCount } from '../base/counted.ts';
import { describeIssues } from '../base/errors.ts';
import { kindOf } from '../base/json.ts';
import type { Step } from '../model/jobs.ts';
import { packData, unpackData } from '../model/packed-items.ts';
import { throughPort } from '../model/request/errors.ts';
import type { SharedState, State } from '../model/shared-state.ts';
import { membersTag, type SharedValues } from '../state/shared-values.ts';

const MAX_VALUE_BYTES = 4 * 2 ** 20;
/** With its key, a member is then about one write unit. */
const MAX_MEMBER_BYTES = 2048;

/** The owner of what the pipelines add for a job's items. */
export const itemsOwner = (job: string): string => `items ${job}`;

function isSet(state: State): state is State<z.ZodSet<z.ZodType>> {
  if (!(state?.schema instanceof z.ZodType))
    throw new TypeError(`this.state takes what defineState gives, not ${kindOf(state)}.`);
  return state.schema instanceof z.ZodSet;
}

function toJson({ name }: State, schema: z.ZodType, given: unknown, maxBytes: number): string {
  const { data, error } = schema.safeParse(given, { reportInput: true });
  if (error) throw new TypeError(`The state ${name} cannot take this. ${describeIssues(error.issues.slice(0, 10))}`);
  const json = JSON.stringify(packData(data, `The state ${name}`));
  const bytes = Buffer.byteLength(json);
  if (bytes <= maxBytes) return json;
  throw new RangeError(
    `The state ${name} was given ${formatCount(bytes)} bytes; the limit is ${formatCount(maxBytes)}.`,
  );
}

function valueJson(state: State, value: unknown): string {
  if (isSet(state)) throw new TypeError(`The state ${state.name} is a set, which is only added to. Use add().`);
  return toJson(state, state.schema, value, MAX_VALUE_BYTES);
}

function memberJson(state: State, member: unknown): string {
  if (!isSet(state)) throw new TypeError(`The state ${state.name} is no set. Declare it with z.set(), or use set().`);
  return toJson(state, state.schema.def.valueType, member, MAX_MEMBER_BYTES);
}

/** `this.state` in the user's code. A bad value throws at once, so that it is not missed when nothing awaits the write. */
export class CallState implements SharedState {
  readonly #values: SharedValues;
  readonly #owner: string | (() => string);
  readonly #batch: object | undefined;
  readonly #steps: Step[] | undefined;
  /** By value or member, the last operation that has yet to end. */
  #pending: Map<string, Promise<unknown>> | undefined;
  #added: Set<string> | undefined;
  #failure: unknown;

  /**
   * `owner` is the same when the call is repeated. Code that belongs to no job gives a maker of new ones instead.
   * Each operation is added to `steps` as it ends.
   */
  constructor(values: SharedValues, owner: string | (() => string), batch?: object, steps?: Step[]) {
    this.#values = values;
    this.#owner = owner;
    this.#batch = batch;
    this.#steps = steps;
  }

  /**
   * Gives what `work` gives, once its writes are safe. If the ledger failed, that is thrown whatever the user's code made
   * of it, so that the batch comes again.
   */
  static async settled<T>(state: CallState, work: Promise<T>): Promise<T> {
    try {
      return await work;
    } finally {
      if (state.#pending) await state.#settle();
    }
  }

  async #settle(): Promise<void> {
    await Promise.allSettled(this.#pending!.values());
    if (this.#failure) throw this.#failure;
  }

  /** Operations on one value or member keep their order, awaited or not. */
  #inTurn<T>(key: string, operation: () => Promise<T>): Promise<T> {
    const pending = (this.#pending ??= new Map());
    const result = throughPort((pending.get(key) ?? Promise.resolve()).then(operation));
    pending.set(key, result);
    void result
      .catch((error: unknown) => (this.#failure ??= error))
      .finally(() => pending.get(key) === result && pending.delete(key));
    return result as Promise<T>;
  }

  get(state: State): Promise<never> {
    const { name } = state;
    const earlier = isSet(state) && Promise.allSettled(Array.from(this.#pending?.values() ?? []));
    return this.#inTurn(name, async () => {
      if (earlier) {
        const members = await earlier.then(() => this.#values.members(name));
        this.#steps?.push({ act: 'members', name, answer: membersTag(members) });
        return new Set(members.map((json) => unpackData(JSON.parse(json))));
      }
      const head = await this.#values.head(name, this.#batch);
      this.#steps?.push({ act: 'get', name, answer: head?.tag });
      return head && this.#values.valueOf(head);
    }) as Promise<never>;
  }

  set(state: State, value: unknown): Promise<void> {
    const [json, { name }] = [valueJson(state, value), state];
    return this.#inTurn(name, async () => {
      const { tag } = await this.#values.write(name, json, undefined, this.#batch);
      this.#steps?.push({ act: 'set', name, json, answer: tag });
    });
  }

  setIfAbsent(state: State, value: unknown): Promise<never> {
    const [json, { name }] = [valueJson(state, value), state];
    return this.#inTurn(name, async () => {
      const head =
        (await this.#values.head(name, this.#batch)) ?? (await this.#values.write(name, json, 'absent', this.#batch));
      this.#steps?.push({ act: 'setIfAbsent', name, json, answer: head.tag });
      return this.#values.valueOf(head);
    }) as Promise<never>;
  }

  add(state: State, member: unknown): Promise<boolean> {
    const [json, { name }] = [memberJson(state, member), state];
    const key = `${name} ${json}`;
    const owner = typeof this.#owner === 'string' ? this.#owner : this.#owner();
    const isAgain = this.#added?.has(key);
    if (owner === this.#owner) (this.#added ??= new Set()).add(key);
    return this.#inTurn(key, async () => {
      if (isAgain) return false;
      const answer = (await this.#values.claim(name, json, owner)) === owner;
      this.#steps?.push({ act: 'add', name, json, answer });
      return answer;
    });
  }

  has(state: State, member: unknown): Promise<boolean> {
    const [json, { name }] = [memberJson(state, member), state];
    return this.#inTurn(`${name} ${json}`, async () => {
      const answer = (await this.#values.ownerOf(name, json)) !== undefined;
      this.#steps?.push({ act: 'has', name, json, answer });
      return answer;
    });
  }
}
