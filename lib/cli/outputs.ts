import { counted } from '../base/counted.ts';
import { type Output, STDOUT } from '../export/output.ts';
import type { Crawl } from '../protocol/crawls.ts';
import type { Backend } from './backend.ts';
import { writeOutput } from './results.ts';
import { note } from './terminal.ts';

/** Writes a crawl's items so far. A file is mended when the crawl goes on; stdout cannot be, so it waits for the finish. */
export async function writeOutputs(backend: Backend, crawl: Crawl, outputs: readonly Output[]): Promise<void> {
  for (const output of outputs) {
    if (output.path !== STDOUT)
      note(`Wrote ${counted(await writeOutput(backend, crawl, output), 'item')} to ${output.path}.`);
    else if (crawl.finish) await writeOutput(backend, crawl, output);
  }
}
