import { type ChildProcess, fork } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export interface FunctionSpec {
  readonly folder: string;
  readonly env: Record<string, string>;
  readonly timeoutMs: number;
}

export interface Outcome {
  readonly response?: { batchItemFailures: { itemIdentifier: string }[] };
  /** The handler threw. */
  readonly error?: string;
  /** The process ended, by itself or by a kill. */
  readonly died?: true;
}

/** One instance of a function: a process that starts when first needed, and again after it dies. */
export class Sandbox {
  readonly #spec: FunctionSpec;
  readonly #onLine: (line: string) => void;
  #child: ChildProcess | undefined;
  /** Asked about each call that AWS has applied. If it says yes, the process is killed before it hears the answer. */
  killAfter: ((action: string) => boolean) | undefined;

  constructor(spec: FunctionSpec, onLine: (line: string) => void) {
    this.#spec = spec;
    this.#onLine = onLine;
  }

  #start(): ChildProcess {
    const child = fork(join(import.meta.dirname, 'function-process.mjs'), {
      cwd: this.#spec.folder,
      env: this.#spec.env,
      // As Lambda runs Node.
      execArgv: ['--no-experimental-require-module', '--no-experimental-detect-module'],
      silent: true,
    });
    for (const input of [child.stdout!, child.stderr!]) createInterface({ input }).on('line', this.#onLine);
    // A send to a process that is dying fails, and its exit tells of that.
    child.on('error', () => {});
    child.on('exit', () => this.#child === child && (this.#child = undefined));
    return child;
  }

  invoke(event: object): Promise<Outcome> {
    const child = (this.#child ??= this.#start());
    const { timeoutMs } = this.#spec;
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.kill(), timeoutMs);
      const onExit = () => settle({ died: true });
      const settle = (outcome: Outcome) => {
        clearTimeout(timer);
        child.off('exit', onExit).off('message', settle);
        resolve(outcome);
      };
      child.on('exit', onExit).on('message', settle).send({ event, timeoutMs });
    });
  }

  kill(): void {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
  }
}
