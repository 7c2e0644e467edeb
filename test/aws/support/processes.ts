import { execFile, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

/** A path in one of the environments that tools.sh installs. */
export function tool(...path: string[]): string {
  if (!process.env.DRAGLINE_TOOLS) throw new Error('Run this with "npm run test:aws", which installs the emulators.');
  return join(process.env.DRAGLINE_TOOLS, ...path);
}

/** A folder under the run's own TMPDIR, which tools.sh removes. */
export function scratch(name: string): string {
  return mkdtempSync(join(tmpdir(), `${name}-`));
}

/** Runs a program to its end. A failure's message has all its output. */
export async function run(program: string, args: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}) {
  try {
    return await promisify(execFile)(program, args, { cwd: ROOT, timeout: 600_000, ...options });
  } catch (error: any) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

/** Starts a server that ends with this process however that ends: a shell kills it once our pipe to the shell closes. */
export function startServer(program: string, args: string[], env = process.env) {
  const script = `exec 3<&0
    "$@" & server=$!
    trap '' INT TERM HUP
    { read -r _ <&3; kill -9 $server; } >/dev/null 2>&1 & watcher=$!
    wait $server
    kill -9 $watcher 2>/dev/null`;
  const child = spawn('bash', ['-c', script, 'bash', program, ...args], { env });
  const server = { child, stdout: '', stderr: '', hasEnded: false };
  child.stdout.on('data', (text) => (server.stdout += text));
  child.stderr.on('data', (text) => (server.stderr = (server.stderr + text).slice(-20_000)));
  child.on('exit', () => (server.hasEnded = true));
  for (const handle of [child, child.stdin, child.stdout, child.stderr]) (handle as any).unref();
  return server;
}

/** Gives the first truthy answer of `look`. */
export async function until<T>(what: string, look: () => T | Promise<T>, timeoutMs = 600_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(200)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

export function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => (made ??= make());
}
