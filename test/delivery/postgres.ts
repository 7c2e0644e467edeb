import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

export const PROGRAMS = join(process.env.DRAGLINE_TOOLS ?? join(homedir(), '.cache/dragline-tools'), 'postgres/bin');
export const PASSWORD = 'hunter2-of-the-test';

/** PostgreSQL will not run as root, and in a user namespace of its own it is not. */
function command(program: string, ...args: string[]): [string, string[]] {
  const path = join(PROGRAMS, program);
  return process.getuid!() === 0 ? ['unshare', ['--user', '--map-user=1000', path, ...args]] : [path, args];
}

/** A server on loopback, in a folder that `remove` deletes. */
export async function startPostgres() {
  if (!existsSync(PROGRAMS)) throw new Error('PostgreSQL is missing. Run: bash test/delivery/tools.sh');
  const folder = mkdtempSync(join(tmpdir(), 'dragline-postgres-'));
  const data = join(folder, 'data');
  writeFileSync(join(folder, 'password'), PASSWORD);
  const options = ['-U', 'test', '-A', 'password', `--pwfile=${folder}/password`, '-E', 'UTF8', '--no-locale', '-N'];
  execFileSync(...command('initdb', '-D', data, ...options));
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as { port: number };
  await new Promise((resolve) => probe.close(resolve));
  const urlOf = (database: string) => `postgres://test:${PASSWORD}@127.0.0.1:${port}/${database}`;
  let server: ChildProcess | undefined;
  let databases = 0;

  async function query(url: string, text: string, values?: unknown[]): Promise<any[]> {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(text, values).finally(() => client.end())).rows;
  }

  async function start() {
    const args = ['-D', data, '-p', String(port), '-h', '127.0.0.1', '-k', ''];
    server = spawn(...command('postgres', ...args), { stdio: 'ignore' });
    while (!(await query(urlOf('postgres'), 'SELECT').catch(() => false))) {
      if (server.exitCode !== null) throw new Error('PostgreSQL did not start.');
      await sleep(30);
    }
  }

  /** As in a crash. */
  async function stop() {
    if (server?.kill('SIGQUIT')) await once(server, 'exit');
    server = undefined;
  }

  await start();
  return {
    start,
    stop,
    remove: () => stop().then(() => rmSync(folder, { recursive: true, force: true })),
    async database() {
      const url = urlOf(`test${++databases}`);
      await query(urlOf('postgres'), `CREATE DATABASE test${databases}`);
      return { url, sql: (text: string, values?: unknown[]) => query(url, text, values) };
    },
  };
}
