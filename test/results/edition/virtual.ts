import assert from 'node:assert/strict';
import { Cloud, type CloudOptions, DAY, HOUR, MINUTE } from '../../simulation/cloud.ts';
import { Days, type Runtime } from './days.ts';

/** A seed's shop, and a stack in virtual time on which to play its days. */
export function shopOnStack(seed: number, options?: Partial<CloudOptions>) {
  const days = new Days(seed);
  const cloud = new Cloud({
    seed,
    spiders: [days.spider],
    repair: false,
    sweepMs: DAY,
    mappings: { items: { batchSize: 100, concurrency: 2, windowMs: 1000 } },
    // With so little memory, the rows are sorted through the store.
    worker: { sortBytes: seed % 10 === 3 ? 4000 : undefined },
    ...options,
  });
  const until = async (holds: () => boolean) => {
    await cloud.clock.run(3 * DAY, () => cloud.bugs.length > 0 || holds());
    if (cloud.bugs.length > 0) throw cloud.bugs[0];
    assert(holds(), 'Every crawl finishes.');
  };
  const announced = new Set<string>();
  cloud.ledger.onWrite = ({ partition, value }: { partition: string; value: any }) => {
    if (partition === 'crawls') announced[value.notified ? 'add' : 'delete'](value.id);
  };
  const runtime: Runtime = {
    ports: cloud,
    // With faults a page that the server sent may be lost, so the model could not tell which download counts.
    without: options?.faults && ['overtaken', 'cut'],
    start: (body) => cloud.seed(body),
    until,
    finish: (id) => until(() => announced.has(id)),
    wait: (ms) => cloud.wait(ms),
    night: () => cloud.clock.run(seed % 2 === 0 ? MINUTE : 2 * HOUR),
  };
  return { days, cloud, play: (count?: number) => days.play(runtime, count) };
}
