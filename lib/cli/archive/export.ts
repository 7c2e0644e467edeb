import type { Store } from '../../ports/store.ts';
import type { StoredCrawl } from '../backend/open-results.ts';
import type { OutputValues } from '../input/options.ts';
import { exportFiles } from './export-files.ts';
import { exportWarc, warcOutput } from './export-warc.ts';

/** Writes the WARC files and the folder that an export asks for. Gives the outputs that are left for rows, if any are. */
export async function exportKept(
  store: Store,
  crawl: StoredCrawl,
  values: OutputValues & { readonly files?: string },
): Promise<OutputValues | undefined> {
  const rest = { output: [] as string[], 'overwrite-output': [] as string[] };
  let hasWritten = false;
  for (const option of ['output', 'overwrite-output'] as const) {
    for (const target of values[option]) {
      const warc = warcOutput(target);
      if (warc) await exportWarc(store, crawl, { ...warc, overwrite: option !== 'output' });
      else rest[option].push(target);
      hasWritten ||= warc !== undefined;
    }
  }
  if (values.files !== undefined) await exportFiles(store, crawl, values.files);
  const isAllDone = (hasWritten || values.files !== undefined) && Object.values(rest).flat().length === 0;
  return isAllDone ? undefined : rest;
}
