import { expect, test } from 'vitest';
import { OVERDUE_MS, Slots } from '../../lib/frontier/slots.ts';
import { sleep } from '../../lib/ports/clock.ts';
import { VirtualClock } from '../simulation/clock.ts';

/** Gives each host's downloads to 16 slots in turn, 8 at a time a host, and notes when each ends. */
async function share(hosts: [name: string, count: number, latencyMs: number][]) {
  const clock = new VirtualClock(1);
  const slots = new Slots(16, clock);
  const from = clock.now();
  const endedAt: Record<string, number> = {};
  let [active, most] = [0, 0];
  for (let [name, count, latencyMs] of hosts) {
    const download = async () => {
      const slot = slots.mark('running');
      [count, most] = [count - 1, Math.max(most, ++active)];
      host.active++;
      await sleep(clock, latencyMs);
      active--;
      host.active--;
      host.isPrompt = latencyMs < OVERDUE_MS;
      endedAt[name] = clock.now() - from;
      slots.release(slot);
      host.advance();
    };
    const host = {
      active: 0,
      isPrompt: false,
      advance(hasSlot = false): void {
        for (; count > 0 && host.active < 8; hasSlot = false) {
          if (!hasSlot && slots.isFull) return slots.ask(host);
          void download();
        }
      },
    };
    host.advance();
  }
  await clock.run(3_600_000);
  return { endedAt, most };
}

test.for([2, 5, 30])('%i hosts that hang hold a fast one up for seconds', async (count) => {
  const hanging = Array.from({ length: count }, (_, n): [string, number, number] => [`slow${n}`, 16, 180_000]);
  const { endedAt, most } = await share([...hanging, ['fast', 200, 50]]);
  expect(endedAt.fast).toBeLessThan(count > 16 ? 10_000 : 5000);
  expect(most).toBeLessThanOrEqual(16 + count + 8);
});

test('hosts that answer in time never have more than the limit, and share it evenly', async () => {
  const { endedAt, most } = await share(['a', 'b', 'c', 'd'].map((name) => [name, 100, 1000]));
  expect(most).toBe(16);
  expect(Math.max(...Object.values(endedAt)) - Math.min(...Object.values(endedAt))).toBeLessThanOrEqual(3000);
});
