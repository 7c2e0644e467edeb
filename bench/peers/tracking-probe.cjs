// Loaded into a crawl by tracking.mjs. Prints the CPU milliseconds of all threads from the start of publishing to its end.
let start;
require('node:diagnostics_channel').subscribe('dragline:publishing', (moment) => {
  if (moment === 'start') return void (start ??= process.cpuUsage());
  const { user, system } = process.cpuUsage(start);
  require('node:fs').writeSync(2, `publishing ${(user + system) / 1000}\n`);
});
