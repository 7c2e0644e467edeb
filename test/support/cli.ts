import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const BIN = fileURLToPath(new URL('../../dist/lib/cli/bin.js', import.meta.url));

/** Starts the built command line. Await `ended`, or signal `child`. */
export function startDragline(
  cwd: string,
  args: string[],
  options: { input?: string | Uint8Array; env?: Record<string, string> } = {},
) {
  const child = spawn(process.execPath, [BIN, ...args], { cwd, env: { ...process.env, ...options.env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  child.stdin.on('error', () => {}).end(options.input);
  const ended = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
    child.on('close', (code) => resolve({ code, ...output })),
  );
  return { child, output, ended };
}

export function dragline(...args: Parameters<typeof startDragline>) {
  return startDragline(...args).ended;
}
