// Runs the packed thread of a local crawl, from its compiled form if this very Node made the build.
const { existsSync, readFileSync } = require('node:fs');
const { Script } = require('node:vm');
const { isMainThread } = require('node:worker_threads');

const filename = require.resolve('./crawl-thread.cjs');
const cacheFile = `${filename}.${process.version}-${process.platform}-${process.arch}.cache`;
// The main thread is the build's, which compiles afresh.
const cachedData = !isMainThread && existsSync(cacheFile) ? readFileSync(cacheFile) : undefined;
const script = new Script(`(require, __filename) => {${readFileSync(filename, 'utf8')}\n}`, { filename, cachedData });

if (isMainThread) module.exports = { script, cacheFile };
else script.runInThisContext()(require, filename);
