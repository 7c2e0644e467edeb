import { parseAddress, type Target } from '../../model/destinations.ts';
import type { Worker } from '../../worker/worker.ts';
import type { Secrets, Sink } from './sink.ts';
import { functionSink } from './function.ts';
import { webhookSink } from './webhook.ts';

export async function openSink(worker: Worker, spider: string, target: Target, secrets: Secrets): Promise<Sink> {
  const { clock } = worker.ports;
  if (target.kind === 'function') return functionSink(clock, target.take, secrets);
  if (target.kind === 'file')
    return (await import('./file.ts')).fileSink(worker, target.path.replaceAll('%(name)s', spider));
  const url = parseAddress(target.kind, (await secrets.read(target.url)).trim());
  if (target.kind === 'webhook') return webhookSink(clock, url, target.secret && (await secrets.read(target.secret)));
  const { PostgresSink } = await import('./postgres.ts');
  return new PostgresSink(
    url,
    `${spider} ${target.chunks ? '(chunks)' : (target.table ?? '*')}`,
    worker.ports.outlets?.whileAlone !== undefined,
  );
}
