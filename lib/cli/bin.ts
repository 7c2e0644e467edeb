import { main } from './main.ts';

const streams = [process.stdout, process.stderr];
// A command learns of a failed write from the write itself, and a crawl is worth more than its progress lines.
for (const stream of streams) stream.on('error', () => {});

// Code that awaits for ever leaves Node with nothing to do, which is no success.
process.exitCode = 1;
void main(process.argv.slice(2)).then(async (code) => {
  for (const stream of streams) await new Promise((flushed) => stream.write('', flushed));
  // A spider's file may have left a timer or a socket open.
  process.exit(code);
});
