import { toError, UsageError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import { type Command, readArguments } from './input/command.ts';
import { explain } from './output/explain.ts';
import { note, print } from './output/terminal.ts';

/** A command is loaded only when it is run, so that none pays for another's libraries. */
const COMMANDS: Record<string, () => Promise<{ default: unknown }>> = {
  changes: () => import('./commands/changes.ts'),
  cost: () => import('./commands/cost.ts'),
  crawl: () => import('./commands/crawl.ts'),
  crawls: () => import('./commands/crawls.ts'),
  delete: () => import('./commands/delete.ts'),
  deliver: () => import('./commands/deliver.ts'),
  doctor: () => import('./commands/doctor.ts'),
  export: () => import('./commands/export.ts'),
  failures: () => import('./commands/failures.ts'),
  fetch: () => import('./commands/fetch.ts'),
  forget: () => import('./commands/forget.ts'),
  genspider: () => import('./commands/genspider.ts'),
  init: () => import('./commands/init.ts'),
  keys: () => import('./commands/keys.ts'),
  learn: () => import('./commands/learn.ts'),
  list: () => import('./commands/list.ts'),
  logs: () => import('./commands/logs.ts'),
  map: () => import('./commands/map.ts'),
  mcp: () => import('./commands/mcp.ts'),
  parse: () => import('./commands/parse.ts'),
  pause: () => import('./commands/pause.ts'),
  publish: () => import('./commands/publish.ts'),
  query: () => import('./commands/query.ts'),
  repair: () => import('./commands/repair.ts'),
  reparse: () => import('./commands/reparse.ts'),
  report: () => import('./commands/report.ts'),
  resume: () => import('./commands/resume.ts'),
  retry: () => import('./commands/retry.ts'),
  seed: () => import('./commands/seed.ts'),
  select: () => import('./commands/select.ts'),
  settings: () => import('./commands/settings.ts'),
  shell: () => import('./commands/shell.ts'),
  status: () => import('./commands/status.ts'),
  stop: () => import('./commands/stop.ts'),
  throttle: () => import('./commands/throttle.ts'),
};

export function commandNames(): string[] {
  return Object.keys(COMMANDS);
}

export async function loadCommand(name: string): Promise<Command> {
  const names = commandNames();
  if (!names.includes(name)) {
    const hint = name.includes('://') ? ` Did you mean "dragline crawl ${name}"?` : suggest(name, names);
    throw new UsageError(`Unknown command "${name}".${hint || ' "dragline --help" lists them.'}`);
  }
  return (await COMMANDS[name]!()).default as Command;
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
