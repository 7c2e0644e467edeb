import { type ChildProcess, fork } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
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

const MEMORY_CHECK_MS = 50;

/** One instance of a function: a process that starts when first needed, and again after it dies. */
export class Sandbox {
  readonly #spec: FunctionSpec;
  readonly #onLine: (line: string) => void;
  #child: ChildProcess | undefined;
  /** Asked about each call that AWS has applied. If it says yes, the process is killed before it hears the answer. */
  killAfter: ((action: string, path: string) => boolean) | undefined;

  constructor(spec: FunctionSpec, onLine: (line: string) => void) {
    this.#spec = spec;
    this.#onLine = onLine;
  }

  get #memoryMb(): number {
    return Number(this.#spec.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE);
  }

  /** Lambda sizes the heap by the function's memory: about a tenth for the young generation, and the rest for the old. */
  get #heapFlags(): string[] {
    const young = Math.floor(this.#memoryMb / 10);
    return [`--max-semi-space-size=${Math.floor(young / 2)}`, `--max-old-space-size=${this.#memoryMb - young}`];
  }

  /** Kills a process that has passed its function's memory, as Lambda does. */
  #isWithinMemory(): boolean {
    const peak = this.peakMegabytes();
    if (peak <= this.#memoryMb) return true;
    this.#onLine(`Runtime.OutOfMemory: ${Math.round(peak)} MB of ${this.#memoryMb}`);
    this.kill();
    return false;
  }

  #start(): ChildProcess {
    const child = fork(join(import.meta.dirname, 'function-process.mjs'), {
      cwd: this.#spec.folder,
      env: this.#spec.env,
      // As Lambda runs Node.
      execArgv: ['--no-experimental-require-module', '--no-experimental-detect-module', ...this.#heapFlags],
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
      const watch = setInterval(() => this.#isWithinMemory(), MEMORY_CHECK_MS);
      const onExit = () => settle({ died: true });
      const settle = (outcome: Outcome) => {
        clearTimeout(timer);
        clearInterval(watch);
        child.off('exit', onExit).off('message', settle);
        resolve(this.#isWithinMemory() ? outcome : { died: true });
      };
      child.on('exit', onExit).on('message', settle).send({ event, timeoutMs });
    });
  }

  /** The most memory that its process has held, or 0 if it has none. */
  peakMegabytes(): number {
    const path = `/proc/${this.#child?.pid}/status`;
    const status = existsSync(path) ? readFileSync(path, 'utf8') : '';
    return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0) / 1024;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  kill(): void {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
  }
}
