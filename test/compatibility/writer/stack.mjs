// Runs the same days in a release's simulation, and prints its table, bucket and queues with a crawl under way.
import { toPut } from 'aws/ledger-items.ts';
import { toBody } from 'aws/message-body.ts';
import { Cloud } from 'simulation/cloud.ts';
import shop from 'spider';

const cloud = new Cloud({ spiders: [shop] });
for (const [crawl, day, args] of [
  ['day-1', '1'],
  ['aisle-b', '1', { aisle: 'b' }],
  ['day-2', '2'],
  ['day-3', '3'],
  ['day-4', '4'],
]) {
  process.env.DAY = day;
  cloud.seed({ spider: 'shop', crawl, args });
  await cloud.finish();
  await cloud.clock.run(600_000);
}

// Each message is kept as if its worker had died before deleting it.
const sent = [];
const { send } = cloud.queues;
cloud.queues.send = (queue, messages) => {
  for (const { message, delayMs = 0 } of messages) sent.push({ queue, at: cloud.clock.now() + delayMs, message });
  return send(queue, messages);
};
process.env.DAY = '5';
cloud.seed({ spider: 'shop', crawl: 'open', settings: { downloadDelay: 2 } });
await cloud.clock.run(600_000, () => sent.filter(({ queue }) => queue.startsWith('items')).length >= 8);

const sqs = [];
for (const { queue, at, message } of sent) sqs.push({ queue, visibleAt: at, body: await toBody(cloud.store, message) });
const dynamodb = cloud.ledger.entries().map((entry) => toPut('', entry).Item);
const s3 = Array.from(cloud.store.files, ([key, bytes]) => ({ key, base64: Buffer.from(bytes).toString('base64') }));
console.log(JSON.stringify({ savedAt: [cloud.clock.now()], sqs, dynamodb, s3 }));
