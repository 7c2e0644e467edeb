import type { MessagePort } from 'node:worker_threads';
import { inlineBytes, withPageBody } from '../../../model/messages.ts';
import type { WorkerPorts } from '../../../ports/ports.ts';
import type { Delivery } from '../../../ports/queues.ts';
import { parseStage } from '../../../stages/parse/index.ts';
import { deliver } from '../../../stages/shared/deliver.ts';
import type { Project } from '../../../worker/worker.ts';
import { localWorker } from '../../in-process/worker.ts';
import { connect } from './channel.ts';
import type { ParseCalls } from './pool.ts';
import { type offerPorts, remotePorts } from './remote-ports.ts';

/** A Buffer arrives as plain bytes, and a callback must find the same body on any thread. */
function withBuffer(delivery: Delivery): Delivery {
  const bytes = inlineBytes(delivery.message);
  if (!bytes) return delivery;
  const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  return { ...delivery, message: withPageBody(delivery.message, body) };
}

/** Makes this thread one more worker of the parse stage, as another Lambda instance would be, on the crawl's ports. */
export function serveParsing(endpoint: MessagePort, project: Project, log: WorkerPorts['log']): void {
  const own: ParseCalls = {
    parse: (deliveries) => deliver(worker, parseStage, 'responses', deliveries.map(withBuffer)),
    ping() {},
  };
  const call = connect<ReturnType<typeof offerPorts>>(endpoint, own, (error) => {
    throw error;
  });
  const worker = localWorker(remotePorts(call), project, log);
}
