import {
  appendFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { replaceFileSync } from '../../base/durable.ts';
import { sha1 } from '../../base/hash.ts';

/** It stays with the files, as the folder may be copied, or be written next from another machine. */
const RECORD = '.dragline-files';
const LINE = /^([\da-f]{40}) ([\da-f]{40}) (.+)$/gm;

/** Writes files into a folder that may hold others, and notes each with its owner and digest, to know it again. */
export class OwnFiles {
  readonly #folder: string;
  readonly #owner: string;
  readonly #written = new Set<string>();

  constructor(folder: string, owner: string) {
    mkdirSync(folder, { recursive: true });
    [this.#folder, this.#owner] = [realpathSync(folder), sha1(owner)];
  }

  write(path: string, text: string): void {
    // The note comes first, so a kill leaves no file of ours unnoted.
    appendFileSync(join(this.#folder, RECORD), `\n${this.#owner} ${sha1(text)} ${path}`);
    mkdirSync(dirname(join(this.#folder, path)), { recursive: true });
    writeFileSync(join(this.#folder, path), text);
    this.#written.add(path);
  }

  /** Anyone may have edited the record or the file, or put a link in the way. */
  #isAsWritten(file: string, digest: string): boolean {
    if (!file.startsWith(this.#folder + sep) || !existsSync(file) || realpathSync(file) !== file) return false;
    return lstatSync(file).isFile() && sha1(readFileSync(file, 'utf8')) === digest;
  }

  /** Removes what this owner wrote earlier and has not written now, with folders that this empties. Gives the number of files. */
  removeRest(): number {
    const record = join(this.#folder, RECORD);
    const last = new Map(Array.from(readFileSync(record, 'utf8').matchAll(LINE), (line) => [line[3]!, line]));
    let count = 0;
    for (const [path, [, owner, digest]] of last) {
      if (owner !== this.#owner || this.#written.has(path)) continue;
      last.delete(path);
      let file = join(this.#folder, path);
      if (!this.#isAsWritten(file, digest!)) continue;
      rmSync(file);
      count++;
      // This ends at the top, which holds the record.
      while (readdirSync((file = dirname(file))).length === 0) rmdirSync(file);
    }
    writeFileSync(`${record}.partial`, Array.from(last.values(), ([line]) => line).join('\n'));
    replaceFileSync(`${record}.partial`, record);
    return count;
  }
}
