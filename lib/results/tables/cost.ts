import type { Stats } from '../../model/crawl.ts';

/** What an estimate assumes. The prices come from third-party extracts of AWS's price list, not from a bill. */
export const PRICE_BASIS = 'us-east-1 prices of 2026-11-09, before free tiers; storage and queries are not counted';

/** US dollars a unit, by the counter that holds the units. */
const PRICES = [
  { counter: 'usage/lambda_gb_seconds', service: 'Lambda', unit: 'GB-seconds', price: 0.000_013_333_4 },
  { counter: 'usage/render_gb_seconds', service: 'Lambda', unit: 'GB-seconds of rendering', price: 0.000_016_666_7 },
  { counter: 'usage/lambda_invocations', service: 'Lambda', unit: 'invocations', price: 0.2 / 1e6 },
  { counter: 'usage/sqs_requests', service: 'SQS', unit: 'requests', price: 0.4 / 1e6 },
  { counter: 'usage/dynamodb_write_units', service: 'DynamoDB', unit: 'write units', price: 0.625 / 1e6 },
  { counter: 'usage/dynamodb_read_units', service: 'DynamoDB', unit: 'read units', price: 0.125 / 1e6 },
  { counter: 'usage/s3_puts', service: 'S3', unit: 'PUT and LIST requests', price: 5 / 1e6 },
  { counter: 'usage/s3_gets', service: 'S3', unit: 'GET requests', price: 0.4 / 1e6 },
  { counter: 'usage/log_bytes', service: 'CloudWatch Logs', unit: 'bytes', price: 0.5 / 2 ** 30 },
];

export interface CostLine {
  readonly service: string;
  readonly unit: string;
  readonly used: number;
  readonly dollars: number;
}

export interface Cost {
  readonly dollars: number;
  readonly lines: readonly CostLine[];
}

/** What a crawl with these counters has cost. Undefined if it has used nothing on AWS, as a local one has not. */
export function estimateCost(stats: Stats): Cost | undefined {
  const lines = PRICES.flatMap(({ counter, service, unit, price }) => {
    const used = stats[counter];
    return used ? [{ service, unit, used, dollars: used * price }] : [];
  });
  return lines.length > 0 ? { dollars: lines.reduce((sum, { dollars }) => sum + dollars, 0), lines } : undefined;
}

/** To the cent, and a small sum to two digits, as most crawls cost less than a cent. */
export function formatDollars(dollars: number): string {
  const decimals = dollars > 0 ? Math.min(8, Math.max(2, 1 - Math.floor(Math.log10(dollars)))) : 2;
  return `$${dollars.toFixed(decimals)}`;
}
