import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { dragline } from './cli.ts';

const REPORTER = `
import { writeSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
if (isMainThread) process.on('exit', () => writeSync(2, '\\nUsed: ' + JSON.stringify(process.resourceUsage())));
`;

/** Runs the command line, and also gives its peak resident memory and its CPU time. */
export async function measured(folder: string, args: string[]) {
  const reporter = join(folder, 'reporter.mjs');
  writeFileSync(reporter, REPORTER);
  const ended = await dragline(folder, args, { env: { NODE_OPTIONS: `--import=${pathToFileURL(reporter).href}` } });
  const [stderr, used] = ended.stderr.split('\nUsed: ');
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(used!);
  const figures = { megabytes: Math.round(maxRSS / 1024), cpuSeconds: (userCPUTime + systemCPUTime) / 1e6 };
  if (process.env.SHOW_FIGURES) console.log(args.join(' '), JSON.stringify(figures));
  return { ...ended, stderr: stderr!, ...figures };
}
