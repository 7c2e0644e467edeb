import { wakeAt } from '../../frontier/alarms.ts';
import type { RequestMessage, WakeMessage } from '../../model/messages.ts';
import { inState } from '../../state/rows.ts';
import { PATIENCE_MS } from '../../worker/frontier.ts';
import type { Stage } from '../shared/deliver.ts';
import { account } from '../shared/limits.ts';
import { Archiving } from './archiving.ts';
import { fetchOne, outcome } from './fetch-one.ts';

/** Downloads requests. Every outcome but a retry or a wait goes on to the parse stage, so that there is one way out. */
export const fetchStage: Stage<RequestMessage | WakeMessage> = {
  name: 'fetch',
  queue: 'requests',
  types: ['request', 'wake'],
  batchSize: 10,

  async handle(batch, messages, solo) {
    // Their rows stay open, and a resume sends them again.
    if (batch.crawl.paused) return;
    const open = await inState(
      batch,
      ['open'],
      messages.filter((message) => message.type === 'request'),
    );
    const archiving = batch.settings.archive ? new Archiving(batch) : undefined;
    await batch.worker.frontier.dispatch(archiving?.batch ?? batch, {
      jobs: open.map(({ job }) => job),
      wakeUps: messages.filter((message) => message.type === 'wake'),
      solo,
      fetch: (job, gate, isPatient) =>
        archiving?.record((attempt) => fetchOne(batch, job, gate, isPatient, attempt)) ??
        fetchOne(batch, job, gate, isPatient),
    });
    if (archiving) await archiving.flush();
    await account(batch, batch.worker.frontier.stage);
  },

  async abandon(batch, message, report) {
    const { queues, clock } = batch.ports;
    if (message.type === 'request') return queues.send('responses', [outcome(batch, message.job, report)]);
    for (const host of [message.host, ...(message.others ?? [])]) await wakeAt(batch, host, clock.now() + PATIENCE_MS);
  },
};
