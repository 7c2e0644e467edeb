import { type Cost, estimateCost } from '../../results/tables/cost.ts';
import type { Usage } from '../../runtime/aws/meter.ts';
import type { Sample } from './sample.ts';

type Units = Partial<Record<Usage, number>>;

/** What a page takes in one shape of crawl. */
interface Shape {
  readonly invocations: number;
  readonly sqs: number;
  readonly writes: number;
  readonly reads: number;
  /** Of results. Each is written, and read once at the finish. */
  readonly files: number;
}

// As `npm run bench:shapes` counts them. test/slow/cost.test.ts holds the two together.
const WIDE: Shape = { invocations: 0.14, sqs: 0.73, writes: 2.4, reads: 2.4, files: 0.01 };
const CHAIN: Shape = { invocations: 0.07, sqs: 1.3, writes: 2.3, reads: 3, files: 0.06 };
const MANY_HOSTS: Shape = { invocations: 0.15, sqs: 0.8, writes: 2.9, reads: 4.3, files: 0.01 };
const ONE_HOST: Shape = { invocations: 0.3, sqs: 1.1, writes: 3, reads: 4.9, files: 0.05 };
/** Each request is woken by itself, as its turn is too far off to wait for. */
const SLOW_HOST: Shape = { invocations: 2.2, sqs: 7.4, writes: 9.7, reads: 15, files: 0.1 };

/** The default functions' memory. */
const GIGABYTES = { fetch: 0.5, parse: 1.769, render: 2 };
/** The downloads that a fetch worker has at once, the paced hosts that it serves, and the pages that a render worker has. */
const AT_ONCE = { downloads: 10, hosts: 22, renders: 2 };
/** The longest that a worker waits for a host's next turn. */
const PATIENCE_MS = 2000;
/** A woken worker's calls and its wait for the turn, and the longest that a slow crawl's items are gathered. */
const SLOW_MS = { woken: 200, gathered: 128_000 };
/** Parsing takes 10 ms for a page of up to 100 KB, and the calls about as long. */
const PARSE = { ms: 10, bytes: 100_000, callsMs: 7 };
/** A page crosses a queue gzipped and in base64. The shapes' pages are of 6 KB there. */
const WIRE = { share: 0.3, counted: 6000, aRequest: 65_536, most: 400_000 };
const LOG_BYTES_AN_INVOCATION = 500;

/** What a crawl of so many pages like the sample's would cost on a stack with the default sizes. */
export function forecast(sample: Sample, pages: number): Cost {
  const { chained, paced, gapMs, downloadMs, bytes, attempts, rendered } = sample;
  const totals: Record<string, number> = {};
  const add = (share: number, units: Units): void => {
    for (const [usage, amount] of Object.entries(units))
      totals[`usage/${usage}`] = (totals[`usage/${usage}`] ?? 0) + pages * share * amount;
  };
  const addShape = (share: number, { invocations, sqs, writes, reads, files }: Shape, workerMs: number): void =>
    add(share * attempts, {
      lambda_invocations: invocations,
      sqs_requests: sqs,
      dynamodb_write_units: writes,
      dynamodb_read_units: reads,
      lambda_gb_seconds: (GIGABYTES.fetch * workerMs) / 1000,
      log_bytes: invocations * LOG_BYTES_AN_INVOCATION,
      // Each batch of downloads stores its records.
      s3_puts: files + (sample.isArchived ? invocations / 2 : 0),
      s3_gets: files,
    });
  addShape(1 - chained - paced, WIDE, downloadMs / AT_ONCE.downloads);
  const hosts = Math.max(sample.pacedHosts, 1);
  if (gapMs > PATIENCE_MS + downloadMs) {
    const files = SLOW_HOST.files + 2 * Math.min(1, gapMs / hosts / SLOW_MS.gathered);
    addShape(chained + paced, { ...SLOW_HOST, files }, downloadMs + SLOW_MS.woken);
  } else {
    addShape(chained, CHAIN, Math.max(downloadMs, gapMs));
    // Hosts share the worker that one alone would keep waiting.
    const many = 1 - 1 / hosts;
    addShape(paced * many, MANY_HOSTS, Math.max(gapMs / AT_ONCE.hosts, downloadMs / AT_ONCE.downloads));
    addShape(paced * (1 - many), ONE_HOST, gapMs);
  }

  const parseMs = PARSE.ms * Math.max(1, bytes / PARSE.bytes) + PARSE.callsMs;
  add(1, { lambda_gb_seconds: (GIGABYTES.parse * parseMs) / 1000 });
  const wireBytes = bytes * WIRE.share;
  // It is sent and it is received. A larger one goes through the bucket.
  if (wireBytes > WIRE.most) add(1, { s3_puts: 1, s3_gets: 1 });
  else add(1 - chained, { sqs_requests: (2 * Math.max(0, wireBytes - WIRE.counted)) / WIRE.aRequest });
  add(rendered, { render_gb_seconds: (GIGABYTES.render * downloadMs) / AT_ONCE.renders / 1000 });
  add(sample.files, { s3_puts: 1, dynamodb_write_units: 2 });
  return estimateCost(totals)!;
}
