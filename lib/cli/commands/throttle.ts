import { UsageError } from '../../base/errors.ts';
import { readHost, updateHost } from '../../frontier/host-state.ts';
import { listThrottles, type Throttle, writeThrottle } from '../../frontier/throttle.ts';
import { parseHost } from '../../model/web/host-name.ts';
import { listActive } from '../../state/crawls.ts';
import { type Backend, withBackend } from '../backend/backend.ts';
import { defineCommand } from '../input/command.ts';
import { jsonOption, stackOption } from '../input/options.ts';
import { print } from '../output/terminal.ts';

const DAY_SECONDS = 86_400;

function numberOf(flag: string, text: string, what: string, isValid: (value: number) => boolean): number {
  const value = text.trim() === '' ? NaN : Number(text);
  if (!isValid(value)) throw new UsageError(`--${flag} takes ${what}, not "${text}".`);
  return value;
}

function changeFrom({ delay, rate, concurrency }: { delay?: string; rate?: string; concurrency?: string }): Throttle {
  if (delay !== undefined && rate !== undefined) throw new UsageError('Give --delay or --rate, not both.');
  const isDelay = (seconds: number): boolean => seconds >= 0 && seconds <= DAY_SECONDS;
  const isCount = (count: number): boolean => Number.isInteger(count) && count > 0;
  return {
    ...(delay !== undefined && { delay: numberOf('delay', delay, `seconds from 0 to ${DAY_SECONDS}`, isDelay) }),
    ...(rate !== undefined && {
      delay: 1 / numberOf('rate', rate, 'requests a second, above 0', (n) => isDelay(1 / n)),
    }),
    ...(concurrency !== undefined && {
      concurrency: numberOf('concurrency', concurrency, 'a whole number above 0', isCount),
    }),
  };
}

async function unpause(backend: Backend, host: string): Promise<void> {
  const { ports } = backend;
  await updateHost(ports, host, (state) => ({ ...state, pace: { ...state.pace, pausedUntil: 0, pauses: 0 } }));
  // A stack's next wake-up may be 15 minutes off. A local crawl looks by itself.
  if (backend.stack === undefined) return;
  const crawls = await listActive(ports.ledger);
  const wakeUps = crawls.map(({ id }) => ({ message: { type: 'wake', crawl: id, host } as const }));
  await ports.queues.send('requests', wakeUps);
  if ('renders' in backend.config.queues) await ports.queues.send('renders', wakeUps);
}

function describe({
  host,
  delay,
  concurrency,
  pausedUntil,
}: Throttle & { host: string; pausedUntil?: string }): string {
  const facts = [
    delay !== undefined && `${Number(delay.toPrecision(4))} s between requests`,
    concurrency !== undefined && `${concurrency} at once`,
    delay === undefined && concurrency === undefined && "each crawl's own settings",
    pausedUntil !== undefined && `paused until ${pausedUntil}`,
  ];
  return `${host}: ${facts.filter(Boolean).join(', ')}`;
}

export default defineCommand({
  summary: "Change a host's rate, even in the middle of a crawl",
  description:
    "It replaces the settings of every crawl, present and future, until --reset. The host's own Crawl-delay still holds. With no option it shows what is set.",
  positionals: ['[HOST]'],
  options: {
    delay: { type: 'string', value: 'SECONDS', help: 'The least time between two requests.' },
    rate: { type: 'string', value: 'N', help: 'The same, as requests a second.' },
    concurrency: { type: 'string', value: 'N', help: 'The most downloads at once.' },
    reset: { type: 'boolean', help: "Go back to each crawl's own settings." },
    unpause: { type: 'boolean', help: 'End a pause that the host asked for.' },
    ...stackOption,
    ...jsonOption,
  },
  examples: ['dragline throttle example.com --delay 2', 'dragline throttle example.com --reset'],
  async run(values, [given]) {
    const change = changeFrom(values);
    const isChanged = Object.keys(change).length > 0;
    const host = given === undefined ? undefined : parseHost(given);
    if (!host && given !== undefined) throw new UsageError(`"${given}" is not a host, such as example.com.`);
    if (!host && (isChanged || values.reset || values.unpause))
      throw new UsageError('Name the host, such as example.com.');
    await withBackend(values.stack, async (backend) => {
      const { ledger, clock } = backend.ports;
      if (host && (isChanged || values.reset)) {
        const kept = values.reset ? undefined : (await listThrottles(ledger)).get(host);
        await writeThrottle(ledger, host, isChanged ? { ...kept, ...change } : undefined);
      }
      if (host && values.unpause) await unpause(backend, host);
      const throttles = await listThrottles(ledger);
      const shown = [];
      for (const name of host ? [host] : throttles.keys()) {
        const until = (await readHost(ledger, name)).pace.pausedUntil;
        const pausedUntil = until > clock.now() ? new Date(until).toISOString() : undefined;
        shown.push({ host: name, ...throttles.get(name), pausedUntil });
      }
      await print(values.json ? JSON.stringify(shown) : shown.map(describe).join('\n') || 'No host is throttled.');
    });
  },
});
