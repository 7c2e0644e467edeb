import { describeError, toError } from '../../base/errors.ts';
import type { DestinationFunction } from '../../model/destinations.ts';
import { secret } from '../../model/request/secret.ts';
import { type Clock, within } from '../../ports/clock.ts';
import { inBatches } from './batches.ts';
import type { Secrets, Sink } from './sink.ts';

/** What is left of an invocation after a turn. */
const TIMEOUT_MS = 180_000;

export function functionSink(clock: Clock, take: DestinationFunction, secrets: Secrets): Sink {
  return {
    place: 'function',
    send: inBatches({ changes: 100, characters: 1_000_000 }, (changes, id, { spider, run }) => {
      const controller = new AbortController();
      const tooLate = (): Error => {
        controller.abort();
        return new Error(`It did not take a batch within ${TIMEOUT_MS / 1000} s.`);
      };
      const context = { signal: controller.signal, secret: (name: string) => secrets.read(secret(name)) };
      return within(clock, TIMEOUT_MS, tooLate, async () => {
        try {
          await take({ id, spider, crawl: run.crawl, changes }, context);
        } catch (error) {
          throw new Error(describeError(toError(error)), { cause: error });
        }
      });
    }),
  };
}
