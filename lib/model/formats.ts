import { UsageError } from '../base/errors.ts';

/** Of a folder or a stack. Raise it when older code would misread what either holds, and add a step to `lib/migrations/`. */
export const FORMAT = 3;

/**
 * The version that this code writes of each thing that outlives a process. A message in flight cannot be migrated, so
 * messages may only gain types and optional fields. Rows, the finish event and an archive's index are never rewritten, and
 * users' programs read the first two: their versions rise only if a reader of the last would misread them.
 */
export const FORMATS = { message: FORMAT, entry: FORMAT, stack: FORMAT, row: 1, event: 1, index: 1 } as const;

export class LaterFormat extends UsageError {}

/** Refuses what a later version of Dragline wrote. `subject` starts the message. */
export function assertReadable(kind: keyof typeof FORMATS, format: unknown, subject: string): void {
  if (typeof format === 'number' && format >= 1 && format <= FORMATS[kind]) return;
  throw new LaterFormat(
    `${subject} has format ${JSON.stringify(format)}, and this version of Dragline reads up to format ${FORMATS[kind]}. Use the version that wrote it.`,
  );
}
