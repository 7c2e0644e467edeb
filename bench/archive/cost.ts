// Prices three shapes of crawl in virtual time, without and with the archive.
import * as dragline from '../../lib/index.ts';

// The simulation imports "dragline" by name, and must get the source that its stages come from.
Object.assign(globalThis, { [Symbol.for('dragline')]: dragline });
const { bill, SHAPES } = await import('../../test/simulation/bill.ts');

const shapes = { wide: SHAPES.wide(2000), chain: SHAPES.chain(300), hosts: SHAPES.hosts(30, 40) };
for (const [name, shape] of Object.entries(shapes)) {
  for (const archive of [false, true]) {
    const { pages, dollars, lines } = await bill({ ...shape, settings: { ...shape.settings, archive } });
    const puts = lines.find(({ unit }) => unit.startsWith('PUT'))!.used / 1e6;
    console.log(
      `${name}, archive ${archive}: ${pages} pages, $${dollars.toFixed(2)} a million, ${puts.toFixed(2)} puts a page`,
    );
  }
}
