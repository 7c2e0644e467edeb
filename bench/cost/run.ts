import { readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { estimateCost, PRICE_BASIS } from '../../lib/results/tables/cost.ts';
import { codeFolder, deploy, type Deployment, propertiesOf } from '../../test/aws/support/deploy.ts';
import { startLambda } from '../../test/aws/support/lambda.ts';
import { run } from '../../test/aws/support/processes.ts';

const MILLION = 1e6;
const LOADS = 5;
const TIME_LOAD = `
  const [wall, cpu] = [performance.now(), process.cpuUsage()];
  require('./index.js');
  const { user, system } = process.cpuUsage(cpu);
  console.log(JSON.stringify({ wall: performance.now() - wall, cpu: (user + system) / 1000 }));`;
/** What a real site may take to answer a batch of requests, which here is answered at once. */
const ASSUMED_DOWNLOAD_S = 1;

const [folder, ...counts] = process.argv.slice(2);

const dollars = (usage: string, units: number) => estimateCost({ [`usage/${usage}`]: units })?.dollars ?? 0;
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const round = (value: number, digits = 3) => Number(value.toFixed(digits));

async function serveManual() {
  const pages = new Map(
    readdirSync(folder!)
      .filter((name) => name.endsWith('.html'))
      .map((name) => [`/${name}`, readFileSync(join(folder!, name))]),
  );
  const server = createServer(({ url }, response) => {
    response.writeHead(pages.has(url!) ? 200 : 404, { 'content-type': 'text/html' }).end(pages.get(url!));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve).unref());
  return `http://127.0.0.1:${(server.address() as { port: number }).port}/index.html`;
}

async function measureBundles({ assembly }: Deployment) {
  const rows: Record<string, object> = {};
  for (const [id, { Type }] of Object.entries(assembly.resources)) {
    if (Type !== 'AWS::Lambda::Function') continue;
    const cwd = codeFolder(assembly, id);
    const files = readdirSync(cwd, { recursive: true, encoding: 'utf8' }).map((name) => statSync(join(cwd, name)));
    const loads: { wall: number; cpu: number }[] = [];
    while (loads.length < LOADS) {
      const { stdout } = await run(process.execPath, ['--enable-source-maps', '-e', TIME_LOAD], { cwd });
      loads.push(JSON.parse(stdout));
    }
    const median = (kind: 'wall' | 'cpu') =>
      Math.round(loads.map((load) => load[kind]).sort((a, b) => a - b)[LOADS >> 1]!);
    rows[/^Crawler([A-Z][a-z]+)/.exec(id)![1]!] = {
      MB: round(sum(files.filter((file) => file.isFile()).map(({ size }) => size)) / MILLION, 2),
      'ms to load': median('wall'),
      'CPU ms to load': median('cpu'),
    };
  }
  console.log(`\nBundles, median of ${LOADS} loads`);
  console.table(rows);
}

async function measureCrawl(stack: Deployment, url: string, workers: number) {
  // The batching window and the sweep's schedule are as deployed.
  const lambda = await startLambda(stack, { workers: { requests: workers, responses: workers }, windowMs: Infinity });
  const crawl = `workers-${workers}`;
  await stack.sendSeeds([{ url, crawl }]);
  const { stats } = (await lambda.finished(crawl)).finish!;
  await lambda.stop();
  const pages = stats.items!;

  const lines = [...lambda.tap.lines].map(([call, { usage, calls, units }]) => ({
    call,
    calls: calls / pages,
    units: units / pages,
    dollars: (dollars(usage, units) / pages) * MILLION,
  }));
  const total = { calls: sum(lines.map((line) => line.calls)), dollars: sum(lines.map((line) => line.dollars)) };
  console.log(`\n${workers} fetch and ${workers} parse workers, ${pages} pages`);
  console.table(
    Object.fromEntries(
      lines.map((line) => [
        line.call,
        {
          'calls a page': round(line.calls),
          'units a page': round(line.units),
          '$ a million pages': round(line.dollars, 2),
        },
      ]),
    ),
  );
  console.log(
    `SQS, DynamoDB and S3: $${total.dollars.toFixed(2)} a million pages, in ${total.calls.toFixed(2)} calls a page`,
  );
  const own = estimateCost(stats)!.lines.filter(({ service }) => ['SQS', 'DynamoDB', 'S3'].includes(service));
  console.log(
    `The same by the crawl's own counters: $${((sum(own.map((line) => line.dollars)) / pages) * MILLION).toFixed(2)}`,
  );

  // Time on the emulators says little about time on AWS, so this is a model over the batches that were counted.
  const batches = lambda.logs.filter((line) => line.includes('"message":"Batch"')).map((line) => JSON.parse(line));
  const gigabytes = (stage: string) =>
    Object.entries(stack.assembly.resources).find(
      ([id, { Type }]) => Type === 'AWS::Lambda::Function' && id.toLowerCase().includes(stage),
    )![1].Properties.MemorySize / 1024;
  const seconds = ({ stage, messages = 0 }: { stage: string; messages?: number }) =>
    (stage === 'fetch' ? ASSUMED_DOWNLOAD_S : 0) + 0.1 + 0.01 * messages;
  const compute = dollars('lambda_gb_seconds', sum(batches.map((batch) => seconds(batch) * gigabytes(batch.stage))));
  const lambdaDollars = ((compute + dollars('lambda_invocations', batches.length)) / pages) * MILLION;
  console.log(
    `Lambda, estimated: $${lambdaDollars.toFixed(2)} a million pages, from ${round(batches.length / pages, 2)} invocations a page, ` +
      `each taken to last 0.1 s, 10 ms a message, and ${ASSUMED_DOWNLOAD_S} s more if it downloads`,
  );
  return total.calls;
}

const stack = await deploy('Cost', { spiders: [] });
await measureBundles(stack);
const url = await serveManual();
const calls = [];
for (const workers of counts.length > 0 ? counts.map(Number) : [4, 2, 16])
  calls.push(await measureCrawl(stack, url, workers));
console.log(`\nMost calls a page over fewest: ${(Math.max(...calls) / Math.min(...calls)).toFixed(2)}`);
// Each mapping that does not rest keeps five long polls of 20 s open.
const polled = propertiesOf(stack.assembly, 'AWS::Lambda::EventSourceMapping').length - stack.parts!.resting.length;
const idlePolls = polled * 5 * ((30 * 86_400) / 20);
console.log(
  `Not counted above: the pollers' empty receives, an estimated $${dollars('sqs_requests', idlePolls).toFixed(2)} a month, crawling or not.`,
);
console.log(`Prices: ${PRICE_BASIS}.`);
