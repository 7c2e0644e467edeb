import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { UsageError } from '../../base/errors.ts';
import { HTTP_CACHE_PREFIX } from '../../model/archive.ts';
import { WORK_PREFIX } from '../../state/partitions.ts';

// LMDB maps its file into memory and trusts it, so a damaged one ends the process with a signal that cannot be caught.
// Each commit therefore notes the file's size and time in a seal. A file that differs from its seal has been copied, cut
// or changed by something else, and another process reads all of it first.

export class DamagedState extends UsageError {
  constructor(path: string, why: string) {
    super(
      `${path} is damaged: ${why}. Put back a copy of it, or move it away with: mv ${path} ${path}.damaged\n` +
        'Results are in other files, and can still be queried and exported. You lose the list of crawls, the progress ' +
        'of unfinished ones, throttles and remembered pages, so the next crawl downloads everything.',
    );
  }
}

const DAMAGE_EXIT_CODE = 3;
const SEAL_LENGTH = 64;
/** Every size of page is a multiple of this. */
const PAGE_BYTES = 4096;

/** Reads every entry, and then makes a write and undoes it, as only a write reads the list of free pages. */
const READ_ALL = `
const { isUtf8 } = require('node:buffer');
try {
  const [, lmdb, path] = process.argv;
  const db = require(lmdb).open({ path, encoding: 'binary', keyEncoding: 'binary', overlappingSync: false });
  db.transactionSync(() => {
    let [count, last] = [0, Buffer.alloc(0)];
    for (const { key, value } of db.getRange()) {
      if (Buffer.compare(last, key) >= 0 || !isUtf8(key) || !isUtf8(value)) throw new SyntaxError();
      JSON.parse(value.toString());
      [count, last] = [count + 1, Buffer.from(key)];
    }
    if (count !== db.getStats().entryCount) throw new SyntaxError();
    db.putSync(Buffer.from('#trial'), Buffer.alloc(100000));
    return require(lmdb).ABORT;
  });
} catch (error) {
  // LMDB's own codes are negative. An error of the system's, such as a read-only folder, is no damage.
  process.exit(error instanceof SyntaxError || error instanceof RangeError || error.code < 0 ? ${DAMAGE_EXIT_CODE} : 0);
}
process.exit(0);
`;

const sealPath = (path: string): string => `${path}-seal`;

function sealOf(path: string): string {
  const { ino, size, mtimeNs } = statSync(path, { bigint: true });
  return `${ino} ${size} ${mtimeNs}`.padEnd(SEAL_LENGTH);
}

/** Throws `DamagedState` unless LMDB can open the file safely, or there is none yet. */
export function assertSound(path: string): void {
  if (!existsSync(path)) return;
  const sealed = existsSync(sealPath(path)) ? readFileSync(sealPath(path), 'latin1') : '';
  const found = sealOf(path);
  if (found === sealed) return;
  const [[inode, size], [sealedInode, sealedSize]] = [found.split(' '), sealed.split(' ')];
  // LMDB would take an empty file for a new one. In a folder with no crawl, another process may just be making it.
  if (size === '0' && existsSync(join(dirname(path), 'definitions'))) throw new DamagedState(path, 'it is empty');
  if (size === '0') return;
  const hasShrunk = inode === sealedInode && Number(size) < Number(sealedSize);
  if (Number(size) % PAGE_BYTES > 0) throw new DamagedState(path, 'its end is missing');
  const lmdb = createRequire(import.meta.url).resolve('lmdb');
  const { status, signal } = spawnSync(process.execPath, ['-e', READ_ALL, lmdb, path], {
    stdio: 'ignore',
    env: { ...process.env, NODE_OPTIONS: '' },
  });
  const hasCrashed = signal !== null && ['SIGBUS', 'SIGSEGV', 'SIGABRT', 'SIGFPE', 'SIGTRAP'].includes(signal);
  if (!hasCrashed && status !== DAMAGE_EXIT_CODE) return;
  const isCut = hasShrunk || signal === 'SIGBUS';
  throw new DamagedState(path, isCut ? 'its end is missing' : 'some of its entries cannot be read');
}

/** Beside the state file, these hold requests and responses with their cookies and headers. */
export const PRIVATE_PREFIXES = [WORK_PREFIX, HTTP_CACHE_PREFIX];

/** Closes to other users the working state that an earlier version, or a copy, left open to them. */
export function makePrivate(path: string): void {
  for (const one of [path, ...PRIVATE_PREFIXES.map((prefix) => join(dirname(path), prefix))]) {
    const mode = statSync(one, { throwIfNoEntry: false })?.mode ?? 0;
    try {
      if (mode & 0o077) chmodSync(one, mode & 0o700);
    } catch {
      // It is another user's, or on a disk that is read-only or has no modes.
    }
  }
}

/** Notes the state file as a commit has left it. Losing a note costs only a read of the whole file. */
export function seal(path: string): void {
  try {
    writeFileSync(sealPath(path), sealOf(path), { flag: existsSync(sealPath(path)) ? 'r+' : 'w' });
  } catch {
    // A full disk is the next commit's to report.
  }
}
