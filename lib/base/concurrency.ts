/** Runs at most `limit` tasks at once, in the order that they were given. */
export class Semaphore {
  #free: number;
  /** Two stacks make the line, as `shift` takes time in proportion to the length of a long array. */
  #arriving: (() => void)[] = [];
  #leaving: (() => void)[] = [];

  constructor(limit: number) {
    this.#free = limit;
  }

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#arriving.push(resolve));
    try {
      return await task();
    } finally {
      if (this.#leaving.length === 0) [this.#leaving, this.#arriving] = [this.#arriving.reverse(), this.#leaving];
      const next = this.#leaving.pop();
      if (next) next();
      else this.#free++;
    }
  }
}

/** Like `Promise.all`, but a failure waits for the rest: Lambda freezes work that outlives its handler. */
export async function allFinished<T>(tasks: readonly Promise<T>[]): Promise<T[]> {
  if (tasks.length === 1) return [await tasks[0]!];
  return (await Promise.allSettled(tasks)).map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
}

/** Maps with at most `limit` calls under way, and makes no promise for a value until its turn. A failure waits for the rest. */
export async function mapLimited<T, R>(
  values: readonly T[],
  limit: number,
  map: (value: T, index: number) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  let next = 0;
  const work = async (): Promise<void> => {
    for (let index; (index = next++) < values.length;) results[index] = await map(values[index]!, index);
  };
  await allFinished(Array.from({ length: Math.min(limit, values.length) }, work));
  return results;
}

/** What `act` gives or throws, as a promise. An async function around it would add three more for each call. */
export function promised<A, B, C, R>(act: (a: A, b: B, c: C) => R | Promise<R>, a: A, b: B, c: C): Promise<R> {
  try {
    return Promise.resolve(act(a, b, c));
  } catch (error) {
    return Promise.reject(error as Error);
  }
}
