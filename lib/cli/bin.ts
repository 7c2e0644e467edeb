#!/usr/bin/env node
import { explain } from './explain.ts';
import { main } from './main.ts';
import { note } from './terminal.ts';

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has seen enough.
  if (error.code === 'EPIPE') process.exit();
  note(explain(error) ?? error.message, 'red');
  process.exit(1);
});
// A crawl is worth more than its progress lines.
process.stderr.on('error', () => {});

process.exitCode = await main(process.argv.slice(2));
// A spider's file may have left a timer or a socket open.
for (const stream of [process.stdout, process.stderr]) await new Promise((flushed) => stream.write('', flushed));
process.exit();
