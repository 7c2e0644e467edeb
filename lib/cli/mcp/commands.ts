import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../project/package.ts';

const BIN = join(PACKAGE_ROOT, 'dist/lib/cli/bin.js');
const MAX_OUTPUT_CHARS = 2_000_000;
/** Of stderr the end is kept, where the error or the summary is. */
const MAX_NOTE_CHARS = 4000;
/** A command that is busy in a loop does not see SIGTERM. A crawl loses nothing to SIGKILL. */
const GRACE_MS = 5000;

export interface CommandLine {
  readonly name: string;
  readonly options?: Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;
  readonly positionals?: readonly string[];
}

export interface Outcome {
  readonly text: string;
  readonly isError: boolean;
}

/** Each value is joined to its option or comes after `--`, so none can be read as an option. */
function wordsOf({ name, options = {}, positionals = [] }: CommandLine): string[] {
  const flags = Object.entries(options).flatMap(([option, given = []]) =>
    [given].flat().flatMap((value) => (value === false ? [] : value === true ? `--${option}` : `--${option}=${value}`)),
  );
  return [name, ...flags, '--', ...positionals];
}

/** Runs a command in a process of its own, so that nothing which it or a spider prints can reach the protocol's stdout. */
export function runCommand(line: CommandLine, signal: AbortSignal): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const env = { ...process.env, NO_COLOR: '1' };
    const child = spawn(process.execPath, [BIN, ...wordsOf(line)], { env, stdio: ['ignore', 'pipe', 'pipe'] });
    let [output, notes] = ['', ''];
    const stop = (): void => {
      child.kill();
      setTimeout(() => child.kill('SIGKILL'), GRACE_MS).unref();
    };
    signal.addEventListener('abort', stop);
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      if (output.length > MAX_OUTPUT_CHARS) return;
      output += text;
      // A spider that prints much is no reason to end its crawl.
      if (output.length > MAX_OUTPUT_CHARS && line.name !== 'crawl') stop();
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => (notes = (notes + text).slice(-MAX_NOTE_CHARS)));
    child.on('error', reject).on('close', (code) => {
      signal.removeEventListener('abort', stop);
      const isCut = output.length > MAX_OUTPUT_CHARS;
      const cut = isCut ? `The output was cut at ${MAX_OUTPUT_CHARS} characters. Ask for less.` : '';
      const stopped = signal.aborted ? `${line.name} was stopped, as it took too long.` : '';
      // What went wrong comes first, where it is read without paging.
      const isError = signal.aborted || (code !== 0 && !isCut);
      const data = output.slice(0, MAX_OUTPUT_CHARS);
      const parts = [stopped, cut, ...(isError ? [notes, data] : [data, notes])];
      resolve({ text: parts.flatMap((part) => part.trimEnd() || []).join('\n\n'), isError });
    });
  });
}
