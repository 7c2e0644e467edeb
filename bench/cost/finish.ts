// Times the passes over a huge crawl's rows in virtual time, with the stack's own limits. Arguments are numbers of rows.
import * as dragline from '../../lib/index.ts';

// The simulation imports "dragline" by name, and must get the source that its stages come from.
Object.assign(globalThis, { [Symbol.for('dragline')]: dragline });
const { runHuge } = await import('../../test/simulation/huge.ts');

/** What one function is taken to read from DynamoDB and parse. */
const ROWS_A_SECOND = 20_000;

const sizes = process.argv.slice(2).map(Number);
for (const rows of sizes.length > 0 ? sizes : [640_000, 6_400_000]) {
  console.log(`\n${rows} rows, read at ${ROWS_A_SECOND} a second`);
  console.table(await runHuge({ rows, pageMs: (16_000 / ROWS_A_SECOND) * 1000, timeoutMs: 210_000 }));
}
