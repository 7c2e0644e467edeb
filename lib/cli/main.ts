import { toError, UsageError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';

/** Each is loaded only when it is run, so that no command pays for another's libraries. */
const COMMANDS: Record<string, () => Promise<{ run(args: string[]): Promise<number> }>> = {
  crawl: () => import('./commands/crawl.ts'),
};

/** Runs a command line and gives its exit code. */
export async function main([name = '', ...args]: string[]): Promise<number> {
  try {
    if (!Object.hasOwn(COMMANDS, name))
      throw new UsageError(`Unknown command "${name}".${suggest(name, Object.keys(COMMANDS))}`);
    return await (await COMMANDS[name]!()).run(args);
  } catch (error) {
    console.error(error instanceof UsageError ? error.message : toError(error).stack);
    return error instanceof UsageError ? 2 : 1;
  }
}
