// The second half of the build. Packs the thread of a local crawl into one file: to find and link its four hundred
// modules at each start would take as long as crawling a few hundred pages.
import { build } from 'esbuild';
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setFlagsFromString } from 'node:v8';

const PACKED_FILE = 'dist/lib/cli/crawl/crawl-thread.cjs';

const { metafile } = await build({
  entryPoints: ['dist/lib/cli/crawl/crawl-thread.js'],
  outfile: PACKED_FILE,
  bundle: true,
  platform: 'node',
  format: 'cjs',
  // Native code, what few crawls load, and what talks to the network, which must take its security fixes.
  external: ['lmdb', 'esbuild', '@duckdb/*', 'hyparquet*', '@aws-sdk/*', 'playwright-core', 'tough-cookie'],
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'importMetaUrl' },
  banner: { js: `'use strict'; const importMetaUrl = require('node:url').pathToFileURL(__filename).href;` },
  minifyWhitespace: true,
  legalComments: 'none',
  metafile: true,
});

// To compile that file would cost a tenth of a second at each start, so its compiled form is kept beside it.
const START_FILE = 'dist/lib/cli/crawl/start-thread.cjs';
copyFileSync('scripts/start-thread.cjs', START_FILE);
setFlagsFromString('--no-lazy');
const { script, cacheFile } = createRequire(import.meta.url)(`../${START_FILE}`);
// V8 takes the compiled form only under the flags that it was saved with.
setFlagsFromString('--lazy');
writeFileSync(cacheFile, script.createCachedData());

const libraries = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
const notices = [...libraries].map((folder) => {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  return [`${name} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, 'utf8'))].join('\n\n');
});
writeFileSync(`${PACKED_FILE}.LICENSES.txt`, notices.join('\n\n'));

// A package of middleware imports "dragline" by name, and must get the classes of the copy that is running.
const names = Object.keys(await import('../dist/lib/index.js'));
writeFileSync(
  'dist/lib/running-copy.js',
  `import * as own from './index.js';\nexport const { ${names.join(', ')} } = globalThis[Symbol.for('dragline')] ?? own;\n`,
);
