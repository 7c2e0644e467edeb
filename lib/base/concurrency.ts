/** Runs at most `limit` tasks at once, in the order that they were given. */
export class Semaphore {
  #free: number;
  readonly #waiting: (() => void)[] = [];

  constructor(limit: number) {
    this.#free = limit;
  }

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await task();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}

/** Like `Promise.all`, but a failure waits for the rest: Lambda freezes work that outlives its handler. */
export async function allFinished<T>(tasks: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(tasks)).map((result) => {
    if (result.status === 'rejected') throw result.reason;
    return result.value;
  });
}
