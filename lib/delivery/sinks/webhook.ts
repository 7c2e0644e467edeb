import { createHmac } from 'node:crypto';
import { withoutPassword } from '../../model/destinations.ts';
import type { Clock } from '../../ports/clock.ts';
import { changeColumns } from '../../results/edition/changes.ts';
import { jsonText } from '../../results/export/text.ts';
import { inBatches } from './batches.ts';
import type { Sink } from './sink.ts';
import { post } from './post.ts';

/** The scheme's secrets are `whsec_` and then base64. Its libraries decode one without that prefix in the same way. */
function keyOf(secret: string): Buffer {
  const text = secret.trim().replace(/^whsec_/, '');
  if (/^[A-Za-z\d+/]{16,}={0,2}$/.test(text)) return Buffer.from(text, 'base64');
  throw new Error('Its secret must be whsec_ and then base64, as from: echo whsec_$(openssl rand -base64 32)');
}

export function webhookSink(clock: Clock, url: URL, secret?: string): Sink {
  const key = secret === undefined ? undefined : keyOf(secret);
  return {
    place: withoutPassword(url),
    send: inBatches({ changes: 500, characters: 250_000 }, (batch, id, { spider, run, tables }) => {
      const { flatten } = changeColumns(tables);
      const changes = batch.map((change) => flatten(change.table, change));
      const body = jsonText({ id, spider, crawl: run.crawl, changes });
      return post(clock, url, body, () => {
        const at = Math.floor(clock.now() / 1000);
        const mac = key && createHmac('sha256', key).update(`${id}.${at}.${body}`).digest('base64');
        return { 'webhook-id': id, 'webhook-timestamp': String(at), ...(mac && { 'webhook-signature': `v1,${mac}` }) };
      });
    }),
  };
}
