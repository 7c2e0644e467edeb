#!/usr/bin/env node
import { main } from './main.ts';

const streams = [process.stdout, process.stderr];
// A command learns of a failed write from the write itself, and a crawl is worth more than its progress lines.
for (const stream of streams) stream.on('error', () => {});

process.exitCode = await main(process.argv.slice(2));
// A spider's file may have left a timer or a socket open.
for (const stream of streams) await new Promise((flushed) => stream.write('', flushed));
process.exit();
