import { counted } from '../../base/counted.ts';
import type { Crawl } from '../../model/crawl.ts';
import { type Output, STDOUT } from '../../results/export/output.ts';
import { note } from '../output/terminal.ts';
import type { Backend } from './backend.ts';
import { resultsOf } from './open-results.ts';
import { exportedResults, writeOutput } from './results.ts';

/** Writes a crawl's items so far. A file is mended when the crawl goes on; stdout cannot be, so it waits for the finish. */
export async function writeOutputs(backend: Backend, crawl: Crawl, outputs: readonly Output[]): Promise<void> {
  for (const output of outputs) {
    const write = async (): Promise<number> =>
      writeOutput(await exportedResults(resultsOf(backend), crawl), output, { stack: backend.stack, crawl: crawl.id });
    if (output.path !== STDOUT) note(`Wrote ${counted(await write(), 'item')} to ${output.path}.`);
    else if (crawl.finish) await write();
  }
}
