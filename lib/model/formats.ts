import { UsageError } from '../base/errors.ts';

/**
 * The version that this code writes of each thing that outlives a process. A new optional field needs no new version.
 * Raise one when older code would misread the new form, and keep reading every earlier one: a deploy meets messages in
 * flight, and entries and rows stay for as long as their owner likes.
 */
export const FORMATS = { message: 1, entry: 1, row: 1, event: 1, stack: 1, index: 1 } as const;

/** Refuses what a later version of Dragline wrote. `subject` starts the message. */
export function assertReadable(kind: keyof typeof FORMATS, format: unknown, subject: string): void {
  if (typeof format === 'number' && format >= 1 && format <= FORMATS[kind]) return;
  throw new UsageError(
    `${subject} has format ${JSON.stringify(format)}, and this version of Dragline reads up to format ${FORMATS[kind]}. Use the version that wrote it.`,
  );
}
