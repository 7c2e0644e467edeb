import { UsageError } from '../../base/errors.ts';

/** For a spider that a command is about to write, whose name is also its file's. */
export function checkSpiderName(name: string): void {
  if (/^[A-Za-z][\w-]{0,63}$/.test(name)) return;
  throw new UsageError(
    `"${name}" cannot name a spider. Use up to 64 letters, digits, _ and -, starting with a letter.`,
  );
}
