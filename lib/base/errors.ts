import { fileURLToPath } from 'node:url';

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

/** One line from a schema's complaints, each with its path. */
export function describeIssues(issues: readonly { path: readonly PropertyKey[]; message: string }[]): string {
  return issues.map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message)).join('; ');
}
