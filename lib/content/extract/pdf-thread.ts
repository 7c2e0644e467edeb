// PDF.js is asynchronous, patches globals, and can be made to spin or swell by a bad file. So it runs in a thread of
// its own, which the caller waits for and can end.
import type * as Threads from 'node:worker_threads';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type * as Unpdf from 'unpdf';
import { locate } from '../../base/on-demand.ts';

/** A line of a page. `y` is its height above the page's foot, and `size` that of its letters. */
export interface PdfLine {
  text: string;
  size: number;
  y: number;
}

export interface PdfFile {
  readonly info: Readonly<Record<string, unknown>>;
  readonly pages: readonly (readonly PdfLine[])[];
}

export type PdfAnswer = PdfFile | { readonly error: string; readonly message: string };

interface Shared {
  readonly library: string;
  readonly port: MessagePort;
  readonly done: Int32Array;
}

/** Under the default `CALLBACK_TIMEOUT`, so that the page fails with its own reason. */
export const MAX_SECONDS = 45;
const MAX_HEAP_MB = 768;

/** The thread's whole program. It is passed as source, so it may use nothing from around it. */
function serve(load: (name: string) => unknown): void {
  const { library, port, done } = (load('node:worker_threads') as typeof Threads).workerData as Shared;
  async function read(bytes: Uint8Array): Promise<PdfFile> {
    const pdf = await (load(library) as typeof Unpdf).getDocumentProxy(bytes, { verbosity: 0 });
    try {
      const pages: PdfLine[][] = [];
      for (let number = 1; number <= pdf.numPages; number++) {
        const page = await pdf.getPage(number);
        const lines: PdfLine[] = [];
        let line: PdfLine | undefined;
        let longest = 0;
        for (const item of (await page.getTextContent()).items) {
          if (!('str' in item)) continue;
          if (!line) [line, longest] = [lines[lines.push({ text: '', size: 0, y: 0 }) - 1]!, 0];
          line.text += item.str;
          // A line has the size and place of its longest part, and not of a footnote's mark.
          const { length } = item.str.trim();
          if (length > longest) [longest, line.size, line.y] = [length, item.height, item.transform[5] as number];
          if (item.hasEOL) line = undefined;
        }
        pages.push(lines);
        page.cleanup();
      }
      return { info: (await pdf.getMetadata()).info as PdfFile['info'], pages };
    } finally {
      await pdf.loadingTask.destroy();
    }
  }
  const answer = (message: PdfAnswer): void => {
    port.postMessage(message);
    Atomics.store(done, 0, 1);
    Atomics.notify(done, 0);
  };
  // PDF.js leaves promises of a damaged file to be rejected unheard.
  process.on('unhandledRejection', () => {});
  port.on('message', (bytes: Uint8Array) => {
    read(bytes).then(answer, ({ name, message }: Error) => answer({ error: name, message }));
  });
}

let running: { worker: Worker; port: MessagePort; done: Int32Array } | undefined;

function start(): NonNullable<typeof running> {
  const { port1, port2 } = new MessageChannel();
  const shared: Shared = { library: locate('unpdf'), port: port2, done: new Int32Array(new SharedArrayBuffer(4)) };
  const worker = new Worker(`(${serve.toString()})(require)`, {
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

/** Reads a PDF, and blocks until it has. Undefined if that takes too much time or memory. */
export function readInThread(bytes: Uint8Array): PdfAnswer | undefined {
  const { worker, port, done } = (running ??= start());
  const copy = new Uint8Array(bytes);
  Atomics.store(done, 0, 0);
  port.postMessage(copy, [copy.buffer]);
  Atomics.wait(done, 0, 0, MAX_SECONDS * 1000);
  const answer = receiveMessageOnPort(port)?.message as PdfAnswer | undefined;
  if (answer) return answer;
  running = undefined;
  void worker.terminate();
  return undefined;
}
