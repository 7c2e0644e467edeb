// The second half of the build. Packs all but the CDK construct into one file, whose parts run when they are asked for:
// to find and link four hundred modules at each start would take as long as crawling a few hundred pages.
import { build } from 'esbuild';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { brotliCompressSync, constants } from 'node:zlib';

const FOLDER = 'dist/packed';

/** The package's entry points. */
const LIBRARIES = { index: 'lib/index.js', run: 'lib/run/index.js', testing: 'lib/testing/index.js' };
/** What is run as a process or a thread, or is loaded on demand. */
const SCRIPTS = {
  bin: 'lib/cli/bin.js',
  'crawl-thread': 'lib/cli/crawl/crawl-thread.js',
  'crawl-process': 'lib/cli/crawl/crawl-process.js',
  'read-spiders': 'infra/read-spiders.js',
  content: 'lib/content/on-demand/tools.js',
};

// What a crawl remembers of a page holds only while the code that reads pages stays the same.
const READERS = ['content', 'spider/response', 'spider/generic', 'model/web', 'download/browser'];
const STAMPED = 'dist/lib/base/readers-digest.js';
const readers = createHash('sha1');
for (const folder of READERS.map((name) => `lib/${name}`)) {
  for (const file of readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort())
    if (file.endsWith('.ts')) readers.update(readFileSync(`${folder}/${file}`));
}
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
readers.update(JSON.stringify(Object.entries(dependencies).filter(([name]) => !name.startsWith('@aws-sdk/'))));
writeFileSync(STAMPED, `export const READERS_DIGEST = '${readers.digest('hex')}';\n`);

const parts = Object.entries({ ...LIBRARIES, ...SCRIPTS }).map(
  ([name, file]) => `'${name}': () => require('./${file}')`,
);
const { metafile, outputFiles } = await build({
  stdin: { contents: `module.exports = { ${parts.join()} };`, resolveDir: 'dist' },
  bundle: true,
  platform: 'node',
  format: 'cjs',
  // Native code, what few crawls load, and what talks to the network, which must take its security fixes.
  external: [
    'lmdb',
    'esbuild',
    '@duckdb/*',
    'hyparquet*',
    '@aws-sdk/*',
    'playwright-core',
    'tough-cookie',
    'pg',
    'pg-copy-streams',
  ],
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'importMetaUrl' },
  minifyWhitespace: true,
  legalComments: 'none',
  metafile: true,
  write: false,
});
// As ASCII it is read with no decoding, into half the memory. esbuild leaves other letters only in patterns and tagged templates.
const ascii = outputFiles[0].text.replace(
  /[^\0-\x7f]/g,
  (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
);
const code = `(function (require, module, importMetaUrl) {'use strict';${ascii}})`;
const digest = createHash('sha1').update(code).digest('hex').slice(0, 16);

mkdirSync(FOLDER, { recursive: true });
const write = (name, text) => writeFileSync(`${FOLDER}/${name}`, text);
write('code.js', code);
write('load.cjs', readFileSync('scripts/load.cjs', 'utf8').replace('DIGEST_OF_CODE', digest));
for (const name of Object.keys(SCRIPTS)) write(`${name}.cjs`, `module.exports = require('./load.cjs')('${name}');\n`);
for (const [name, file] of Object.entries(LIBRARIES)) {
  const { metafile: own } = await build({
    entryPoints: [`dist/${file}`],
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    metafile: true,
    write: false,
  });
  const names = Object.values(own.outputs)[0].exports.join(', ');
  // A package of middleware imports "dragline" by name, and must get the classes of the copy that is running.
  const running = name === 'index' ? `globalThis[Symbol.for('dragline')] ?? ` : '';
  write(`${name}.js`, `import load from './load.cjs';\nexport const { ${names} } = ${running}load('${name}');\n`);
}

// Of PDF.js's character maps, those that the PDF standard names, and those that lead from them to Unicode.
const CMAPS = 'node_modules/pdfjs-dist/cmaps';
const cmaps = readdirSync(CMAPS)
  .filter((name) =>
    /^(?:Adobe-.*-UCS2|Uni(?:CNS|GB|JIS|KS)-(?:UCS2|UTF16)-.*|(?!Adobe|Uni|78|HK[dgm]|GBT|NWP|CNS\d|KSC-Johab).*)\.bcmap$/.test(
      name,
    ),
  )
  .map((name) => [name, readFileSync(`${CMAPS}/${name}`, 'latin1')]);
write(
  'cmaps.br',
  brotliCompressSync(JSON.stringify(Object.fromEntries(cmaps)), { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } }),
);

// The MCP server's SDK is kept out of the pack, which every command reads.
const mcp = await build({
  entryPoints: ['dist/lib/cli/mcp/sdk.js'],
  outfile: `${FOLDER}/mcp.cjs`,
  bundle: true,
  platform: 'node',
  minify: true,
  legalComments: 'none',
  metafile: true,
});

// The commands are all in the pack. Theirs starts as CommonJS, which spares it Node's loader of ES modules.
for (const file of readdirSync('dist/lib/cli', { recursive: true, encoding: 'utf8' }))
  if (file.endsWith('.js')) rmSync(`dist/lib/cli/${file}`);
writeFileSync('dist/lib/cli/package.json', '{ "type": "commonjs" }\n');
writeFileSync('dist/lib/cli/bin.js', `#!/usr/bin/env node\nrequire('../../packed/load.cjs')('bin');\n`, {
  mode: 0o755,
});

const libraries = new Set(
  Object.keys({ ...metafile.inputs, ...mcp.metafile.inputs }).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  ),
);
const notices = [...libraries].map((folder) => {
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
  return [`${name} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, 'utf8'))].join('\n\n');
});
write(
  'LICENSES.txt',
  [...notices, `Adobe's character maps\n\n${readFileSync(`${CMAPS}/LICENSE`, 'utf8')}`].join('\n\n'),
);
