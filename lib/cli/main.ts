import { readdirSync } from 'node:fs';
import { extname } from 'node:path';
import { toError, UsageError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import { type Command, readArguments } from './input/command.ts';
import { explain } from './output/explain.ts';
import { note, print } from './output/terminal.ts';

const FOLDER = new URL('./commands/', import.meta.url);
/** `.js` once built, and `.ts` under test. */
const EXTENSION = extname(import.meta.url);

export function commandNames(): string[] {
  return readdirSync(FOLDER)
    .filter((file) => file.endsWith(EXTENSION) && !file.endsWith('.d.ts'))
    .map((file) => file.slice(0, -EXTENSION.length));
}

/** A command is loaded only when it is run, so that none pays for another's libraries. */
export async function loadCommand(name: string): Promise<Command> {
  const names = commandNames();
  if (!names.includes(name)) {
    const hint = name.includes('://') ? ` Did you mean "dragline crawl ${name}"?` : suggest(name, names);
    throw new UsageError(`Unknown command "${name}".${hint || ' "dragline --help" lists them.'}`);
  }
  return ((await import(new URL(name + EXTENSION, FOLDER).href)) as { default: Command }).default;
}

async function help(name: string | undefined): Promise<void> {
  const { helpFor, overview } = await import('./help.ts');
  if (name !== undefined) return print(helpFor(name, await loadCommand(name)));
  const commands = await Promise.all(commandNames().map(async (each) => [each, await loadCommand(each)] as const));
  return print(overview(new Map(commands)));
}

async function run([name = 'help', ...args]: string[]): Promise<number | void> {
  if (['help', '--help', '-h'].includes(name)) return help(args[0]);
  if (['version', '--version', '-v', '-V'].includes(name))
    return print((await import('../project/package.ts')).OWN_MANIFEST.version);
  const options = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  if (options.includes('--help') || options.includes('-h')) return help(name);
  const command = await loadCommand(name);
  return command.run(...readArguments(name, command, args));
}

/** Runs a command line and gives its exit code. */
export async function main(args: string[]): Promise<number> {
  try {
    return (await run(args)) ?? 0;
  } catch (thrown) {
    const error = toError(thrown);
    // A reader such as `head` has seen enough.
    if ((error as NodeJS.ErrnoException).code === 'EPIPE') return 0;
    note(explain(error), 'red');
    return error instanceof UsageError ? 2 : 1;
  }
}
