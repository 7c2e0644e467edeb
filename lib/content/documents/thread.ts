// A bad file can make a library spin or swell, and PDF.js is asynchronous and patches globals. So the libraries run in a
// thread of their own, which the caller waits for and can end.
import type * as Modules from 'node:module';
import type * as Threads from 'node:worker_threads';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';

/** Why a file has no content to give, as the `requests` table would say it. */
export class Unreadable extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** It is passed as source, so it may use nothing from around it. `infra/bundle/on-demand.ts` lists what it may load. */
type Job<Input, Output> = (load: NodeJS.Require, input: Input) => Output | Promise<Output>;
type Answer = { readonly output: unknown } | { readonly name: string; readonly message: string };

interface Shared {
  readonly from: string;
  readonly port: MessagePort;
  readonly done: Int32Array;
}

/** Under the default `CALLBACK_TIMEOUT`, so that the page fails with its own reason. */
const MAX_SECONDS = 45;
const MAX_HEAP_MB = 768;

/** The thread's whole program. */
function serve(builtIn: (name: string) => unknown, compile: (source: string) => Job<unknown, unknown>): void {
  const { from, port, done } = (builtIn('node:worker_threads') as typeof Threads).workerData as Shared;
  const load = (builtIn('node:module') as typeof Modules).createRequire(from);
  const answer = (message: Answer): void => {
    port.postMessage(message);
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
  };
  // PDF.js leaves promises of a damaged file to be rejected unheard.
  process.on('unhandledRejection', () => {});
  port.on('message', ({ job, input }: { job: string; input: unknown }) => {
    Promise.resolve()
      .then(() => compile(job)(load, input))
      .then(
        (output) => answer({ output }),
        ({ name, message }: Error) => answer({ name, message }),
      );
  });
}

let running: { worker: Worker; port: MessagePort; done: Int32Array } | undefined;

function start(): NonNullable<typeof running> {
  const { port1, port2 } = new MessageChannel();
  const shared: Shared = { from: import.meta.url, port: port2, done: new Int32Array(new SharedArrayBuffer(4)) };
  const worker = new Worker(`(${serve.toString()})(require, (source) => (0, eval)('(' + source + ')'))`, {
    eval: true,
    execArgv: [],
    workerData: shared,
    transferList: [port2],
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  // A thread that dies gives no answer, which is how the caller learns of it.
  worker.on('error', () => {}).unref();
  return { worker, port: port1, done: shared.done };
}

/** Runs a job on a file of this kind, and blocks until it has ended. What it throws keeps its name and message. */
export function inThread<Input, Output>(kind: string, job: Job<Input, Output>, input: Input): Output {
  const { worker, port, done } = (running ??= start());
  Atomics.store(done, 0, 0);
  port.postMessage({ job: job.toString(), input });
  Atomics.wait(done, 0, 0, MAX_SECONDS * 1000);
  const answer = receiveMessageOnPort(port)?.message as Answer | undefined;
  if (answer && 'output' in answer) return answer.output as Output;
  if (answer) throw Object.assign(new Error(), answer);
  running = undefined;
  void worker.terminate();
  throw new Unreadable(
    `${kind} too complex`,
    `The file was not read within ${MAX_SECONDS} seconds and ${MAX_HEAP_MB} MB, which are the limits.`,
  );
}
