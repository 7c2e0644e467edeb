import { constants } from 'node:os';

/** `npx` passes on the Ctrl-C that the terminal has already sent, so one press can arrive twice. */
const ECHO_MS = 300;

export interface Interrupts {
  readonly signal: AbortSignal;
  /** As a shell reports the signal that came: 130 for Ctrl-C, 143 for SIGTERM. */
  exitCode(this: void): number;
}

/** Runs `act` with a signal that Ctrl-C or SIGTERM aborts. A second one calls `beforeQuit` and ends the process. */
export async function withInterrupts<T>(
  act: (interrupts: Interrupts) => Promise<T>,
  beforeQuit?: () => void,
): Promise<T> {
  const controller = new AbortController();
  let first: { name: NodeJS.Signals; at: number } | undefined;
  const release = (): void => void process.off('SIGINT', onSignal).off('SIGTERM', onSignal);
  function onSignal(name: NodeJS.Signals): void {
    first ??= { name, at: performance.now() };
    controller.abort();
    if (performance.now() - first.at < ECHO_MS) return;
    beforeQuit?.();
    // Unlike `process.exit`, the signal's own action waits for no thread.
    release();
    process.kill(process.pid, name);
  }
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  try {
    return await act({ signal: controller.signal, exitCode: () => 128 + constants.signals[first?.name ?? 'SIGINT'] });
  } finally {
    release();
  }
}
