import assert from 'node:assert/strict';
import { Cloud, DAY, HOUR, MINUTE } from '../../simulation/cloud.ts';
import { Days } from './days.ts';

/** Plays a seed's ten days on a stack in virtual time. */
export async function playOnStack(seed: number) {
  const days = new Days(seed);
  const cloud = new Cloud({
    seed,
    spiders: [days.spider],
    repair: false,
    sweepMs: DAY,
    mappings: { items: { batchSize: 100, concurrency: 2, windowMs: 1000 } },
    // With so little memory, the rows are sorted through the store.
    worker: { sortBytes: seed % 10 === 3 ? 4000 : undefined },
  });
  const until = async (holds: () => boolean) => {
    await cloud.clock.run(3 * DAY, () => cloud.bugs.length > 0 || holds());
    if (cloud.bugs.length > 0) throw cloud.bugs[0];
    assert(holds(), 'Every crawl finishes.');
  };
  const heard = new Map<string, number>();
  await days.play({
    ports: cloud,
    start: (body) => cloud.seed(body),
    until,
    async finish(id) {
      heard.set(id, (heard.get(id) ?? 0) + 1);
      await until(() => cloud.events.filter(({ crawl }) => crawl === id).length >= heard.get(id)!);
      // The crawl is marked as announced just after the event.
      await cloud.clock.run(200);
    },
    wait: (ms) => cloud.wait(ms),
    night: async () => void (await cloud.clock.run(seed % 2 === 0 ? MINUTE : 5 * HOUR)),
  });
  return { days, cloud };
}
