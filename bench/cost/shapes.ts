// Prices several shapes of crawl in virtual time. Arguments choose among them, and CALLS=1 shows where the money goes.
import * as dragline from '../../lib/index.ts';
import { PRICE_BASIS } from '../../lib/results/tables/cost.ts';

// The simulation imports "dragline" by name, and must get the source that its stages come from.
Object.assign(globalThis, { [Symbol.for('dragline')]: dragline });
const { ASSUMED, bill, SHAPES } = await import('../../test/simulation/bill.ts');

const shapes = {
  wide: SHAPES.wide(5000),
  chain: SHAPES.chain(2000),
  'archived-chain': SHAPES.chain(2000, true),
  hosts: SHAPES.hosts(Number(process.env.HOSTS ?? 1000), 100),
  'one-host': SHAPES.hosts(1, 300),
  'slow-host': SHAPES.hosts(1, 100, 5),
};
const chosen = process.argv.slice(2);
for (const [name, shape] of Object.entries(shapes)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  const { pages, seconds, dollars, forecast, lines, parts } = await bill(shape);
  console.log(
    `\n${name}: ${pages} pages at ${(pages / seconds).toFixed(1)} a second, $${dollars.toFixed(2)} a million (forecast: $${forecast.toFixed(2)})`,
  );
  for (const { service, unit, used, dollars } of lines)
    console.log(`  $${dollars.toFixed(2)}  ${(used / 1e6).toFixed(3)} ${unit} a page (${service})`);
  for (const { name, used, dollars } of process.env.CALLS ? parts : [])
    if (dollars >= 0.01) console.log(`    $${dollars.toFixed(2)}  ${used.toFixed(3)} ${name}`);
}
console.log(`\nAssumed: ${JSON.stringify(ASSUMED)}\nPrices: ${PRICE_BASIS}.`);
