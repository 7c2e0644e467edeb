import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';

/** A mistake that the user can mend. Its message names the cause and the remedy, so no stack is shown. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

export function toError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** Keeps a ledger row small whatever a message quotes. */
const MAX_DESCRIPTION = 600;
const FRAME = /^\s+at (?:.*?\()?((?:file:|\/|[A-Za-z]:\\).*?):(\d+):\d+\)?$/;
const OWN_FOLDER = /[\\/](?:node_modules|dist[\\/](?:lib|functions))[\\/]/;

/** The error's message, followed by the file and line of the nearest frame in the user's code. */
export function describeError(error: Error): string {
  const text = `${error.name}: ${error.message}`.slice(0, MAX_DESCRIPTION);
  for (const line of error.stack?.split('\n') ?? []) {
    const [, file, lineNumber] = FRAME.exec(line) ?? [];
    if (file === undefined || OWN_FOLDER.test(file)) continue;
    return `${text} (${file.startsWith('file:') ? fileURLToPath(file) : file}:${lineNumber})`;
  }
  return text;
}

const SHOWN_VALUE = { depth: 1, maxStringLength: 80, maxArrayLength: 5, breakLength: Infinity };
const MAX_SHOWN_VALUE = 120;

interface Issue {
  readonly path: readonly PropertyKey[];
  readonly message: string;
  readonly input?: unknown;
}

/** One line from a schema's complaints, each with its path, and with its value if zod was asked to report that. */
export function describeIssues(issues: readonly Issue[]): string {
  const describe = ({ path, message, input }: Issue): string => {
    if (path.length === 0) return message;
    const value = input === undefined ? '' : ` (got ${inspect(input, SHOWN_VALUE).slice(0, MAX_SHOWN_VALUE)})`;
    return `${path.join('.')}: ${message}${value}`;
  };
  return issues.map(describe).join('; ');
}
