import type { Cloud } from './cloud.ts';

/** Where a simulated crawl runs, as its site and the promises see it: a stack or a laptop. */
export type Place = Pick<Cloud, 'clock' | 'ledger' | 'store' | 'bugs' | 'exit' | 'wait' | 'rows'> &
  Partial<Pick<Cloud, 'onPublish'>>;
