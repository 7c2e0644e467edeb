import { sha1 } from '../../base/hash.ts';
import type { Change } from '../../model/destinations.ts';
import type { Position } from '../../results/edition/cursors.ts';
import type { Delta } from '../feed/difference.ts';
import { changesOf } from '../feed/feed.ts';
import type { Sending, Sink } from './sink.ts';

/** A changed row's new values are given twice. */
const lengthOf = ({ old, now }: Delta): number =>
  (old?.text.length ?? 0) + (now?.text.length ?? 0) * (old ? 2 : 1) + (now ?? old)!.source.length;

/**
 * Sends a run in batches, each of one table and within the limits, but that one longer change goes alone. From the end of
 * any batch the same batches follow again, with the same ids.
 */
export function inBatches(
  limits: { readonly changes: number; readonly characters: number },
  take: (changes: Change[], id: string, sending: Sending) => Promise<void>,
): Sink['send'] {
  return async (sending) => {
    const { token, position } = sending.run;
    const steps = await sending.stepsFrom(sending.taken);
    let [deltas, length, table, start] = [[] as Delta[], 0, steps[0]?.table, position];
    const sendUpTo = async (end: Position): Promise<void> => {
      await take(changesOf(table!, deltas), `msg_${sha1(token, ...start).slice(0, 27)}`, sending);
      await sending.savePosition(end);
      [deltas, length, start] = [[], 0, end];
    };
    for (let at = position[0]; at < steps.length; at++) {
      const step = steps[at]!;
      const found = await step.read();
      for (let offset = at === position[0] ? position[1] : 0; offset < found.length; offset++) {
        const own = lengthOf(found[offset]!);
        const isFull = deltas.length >= limits.changes || length + own > limits.characters;
        if (deltas.length > 0 && (isFull || table !== step.table)) {
          await sendUpTo([at, offset]);
          if (sending.isOutOfTime()) return 'later';
        }
        deltas.push(found[offset]!);
        length += own;
        table = step.table;
      }
    }
    if (deltas.length > 0) await sendUpTo([steps.length, 0]);
    return 'done';
  };
}
