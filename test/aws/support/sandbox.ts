import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { tool } from './processes.ts';
import { type RuntimeApi, serveRuntimeApi } from './runtime-api.ts';

export interface FunctionSpec {
  readonly arn: string;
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
const LAMBDA_FLAGS = [
  '--expose-gc',
  '--max-http-header-size=81920',
  '--no-experimental-require-module',
  '--no-experimental-detect-module',
];

/** One instance of a function: AWS's runtime interface client, started when first needed and again after it dies. */
export class Sandbox {
  readonly #spec: FunctionSpec;
  readonly #onLine: (line: string) => void;
  #child: ChildProcess | undefined;
  #api!: RuntimeApi;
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

  async #start(): Promise<void> {
    const { folder, env } = this.#spec;
    const api = (this.#api = await serveRuntimeApi());
    const client = tool('ric-4.0.2/node_modules/aws-lambda-ric/index.mjs');
    // It waits for events in native code, and would outlive a test run that was killed.
    const child = spawn(
      'setpriv',
      ['--pdeathsig=KILL', process.execPath, ...LAMBDA_FLAGS, ...this.#heapFlags, client],
      {
        cwd: folder,
        env: { ...env, AWS_LAMBDA_RUNTIME_API: api.address, LAMBDA_TASK_ROOT: folder },
        stdio: ['ignore', 'pipe', 'pipe'],
      },
    );
    this.#child = child;
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on('line', this.#onLine);
    child.on('exit', () => {
      api.close();
      if (this.#child === child) this.#child = undefined;
    });
  }

  async invoke(event: object): Promise<Outcome> {
    if (!this.#child) await this.#start();
    const [child, api] = [this.#child!, this.#api];
    const { timeoutMs, arn } = this.#spec;
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.kill(), timeoutMs);
      const watch = setInterval(() => this.#isWithinMemory(), MEMORY_CHECK_MS);
      const onExit = () => settle({ died: true });
      const settle = (outcome: Outcome) => {
        clearTimeout(timer);
        clearInterval(watch);
        child.off('exit', onExit);
        api.news.off('outcome', settle);
        resolve(this.#isWithinMemory() ? outcome : { died: true });
      };
      child.on('exit', onExit);
      api.news.on('outcome', settle);
      void api.send(event, arn, Date.now() + timeoutMs);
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
