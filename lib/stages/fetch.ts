import { allFinished } from '../base/concurrency.ts';
import { isSuperseded, setAlarm } from '../gate/alarms.ts';
import { readHost } from '../gate/host-state.ts';
import { LocalGate } from '../gate/local-gate.ts';
import { unpark } from '../gate/parking.ts';
import { SharedGate } from '../gate/shared-gate.ts';
import { PATIENCE_MS, Wait } from '../gate/wait.ts';
import type { PageJob } from '../protocol/jobs.ts';
import type { RequestMessage, WakeMessage } from '../protocol/messages.ts';
import type { Stage } from './deliver.ts';
import { fetchOne, type HostGate, outcome } from './fetch-one.ts';
import { inState } from './in-state.ts';
import { account, enforceLimits } from './limits.ts';
import { Outbox } from './outbox.ts';
import type { Run, Setup } from './run.ts';

/** Parked requests that one wake-up hands back when the crawl is stopping. */
const SKIPPED_AT_ONCE = 1000;
/** Those that go to the solo queue when a wake-up may have killed its worker. */
const SUSPECTS_AT_ONCE = 10;

function localGateOf(setup: Setup): LocalGate {
  return new LocalGate(setup);
}

function afterWait(job: PageJob, { refusal }: Wait): PageJob {
  return refusal ? { ...job, refusals: (job.refusals ?? 0) + 1 } : job;
}

async function fetchInto(outbox: Outbox, run: Run, gate: HostGate, job: PageJob): Promise<Wait | undefined> {
  const result = await fetchOne(run, gate, job);
  if (result instanceof Wait) outbox.park(afterWait(job, result), result);
  else outbox.send(result);
  return result instanceof Wait ? result : undefined;
}

async function fetchLocally(run: Run, jobs: readonly PageJob[], hosts: readonly string[]): Promise<void> {
  const gate = run.once(localGateOf);
  const outbox = new Outbox(run, (host, notBefore) => gate.parked(run, host, notBefore));
  for (const host of hosts) await gate.wake(run, host);
  await allFinished(jobs.map((job) => fetchInto(outbox, run, gate, job)));
  await outbox.flush();
}

/** Runs `act` with the leases of one batch, and leaves nothing running whatever fails. */
async function withLeases(run: Run, act: (gate: SharedGate, outbox: Outbox) => Promise<unknown>[]): Promise<void> {
  const outbox: Outbox = new Outbox(run, (host, notBefore) => gate.parked(host, notBefore));
  const gate: SharedGate = new SharedGate(run, { outbox, fetch: (job) => fetchInto(outbox, run, gate, job) });
  await allFinished(act(gate, outbox))
    .finally(() => allFinished([outbox.flush(), gate.end()]))
    .finally(() => outbox.flush());
}

/** A suspect is not parked, where it would be downloaded among others again. It waits, or goes round its own queue. */
async function fetchSuspect(run: Run, gate: SharedGate, outbox: Outbox, job: PageJob): Promise<void> {
  const result = await fetchOne(run, gate, job, true);
  if (!(result instanceof Wait)) return outbox.send(result);
  const delayMs = Math.max(result.notBefore - run.ports.clock.now(), PATIENCE_MS);
  outbox.send(
    { message: { type: 'request', crawl: run.crawl.id, job: afterWait(job, result) }, delayMs },
    'requests-solo',
  );
}

/** One of the first parked requests may be what killed the worker that the wake-up went to, so they are tried alone. */
async function wakeSuspect(run: Run, host: string): Promise<void> {
  const { ledger, clock } = run.ports;
  const isPaused = (await readHost(ledger, host)).pace.pausedUntil > clock.now();
  if (await unpark(run, host, isPaused ? 0 : SUSPECTS_AT_ONCE, 'requests-solo'))
    await setAlarm(run, run.crawl.id, host, 0);
}

async function skipParked(run: Run, host: string): Promise<void> {
  if (await unpark(run, host, SKIPPED_AT_ONCE)) await setAlarm(run, run.crawl.id, host, 0);
}

/** Downloads requests. Every outcome but a retry or a wait goes on to the parse stage, so that there is one way out. */
export const fetchStage: Stage<RequestMessage | WakeMessage> = {
  queue: 'requests',

  async handle(run, messages, solo) {
    // Their rows stay open, and a resume sends them again.
    if (run.crawl.paused) return;
    const requests = messages.filter((message) => message.type === 'request');
    const jobs = requests.length > 0 ? (await inState(run, ['open'], requests)).map(({ job }) => job) : [];
    const hosts: string[] = [];
    for (const message of messages) {
      if (message.type !== 'wake' || hosts.includes(message.host) || (await isSuperseded(run, message))) continue;
      if (run.crawl.stopping) await skipParked(run, message.host);
      else if (solo && !run.worker.alone) await wakeSuspect(run, message.host);
      else hosts.push(message.host);
    }
    if (run.worker.alone) await fetchLocally(run, jobs, hosts);
    else if (solo) await withLeases(run, (gate, outbox) => jobs.map((job) => fetchSuspect(run, gate, outbox, job)));
    else
      await withLeases(run, (gate) => [...hosts.map((host) => gate.wake(host)), ...jobs.map((job) => gate.fetch(job))]);
    // Alone, the stages share the spider's stats, so unless a retry was counted they can wait for the next parse's write.
    await (run.worker.alone && run.tally.isEmpty ? enforceLimits(run, {}) : account(run, 'fetch'));
  },

  abandon: (run, message, report) =>
    message.type === 'wake'
      ? setAlarm(run, run.crawl.id, message.host, run.ports.clock.now() + PATIENCE_MS)
      : run.ports.queues.send('responses', [outcome(run, message.job, report)]),
};
