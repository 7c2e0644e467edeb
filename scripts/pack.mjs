// The second half of the build. Packs all but the CDK construct into one file, whose parts run when they are asked for:
// to find and link four hundred modules at each start would take as long as crawling a few hundred pages.
// Only `dist/packed` is shipped, so a library that is not among the `dependencies` has to be in there.
import { build } from 'esbuild';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { brotliCompressSync, constants } from 'node:zlib';

const FOLDER = 'dist/packed';

/** The package's entry points. */
const LIBRARIES = { index: 'lib/index.js', run: 'lib/run/index.js', testing: 'lib/testing/index.js' };
/** What is run as a process or a thread. */
const SCRIPTS = {
  bin: 'lib/cli/bin.js',
  'crawl-thread': 'lib/cli/crawl/crawl-thread.js',
  'crawl-process': 'lib/cli/crawl/crawl-process.js',
  'read-spiders': 'infra/read-spiders.js',
};
const CONTENT = 'lib/content/on-demand/tools.js';
/** Each has a file of its own, loaded as `#name`, as every command reads the pack and few need these. */
const ON_DEMAND = ['acorn', 'chrono-node', 'fflate', 'jschardet', 'marked', 'numfmt', 'unpdf'];

const { dependencies, devDependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
// The dependencies are native code, what few crawls load, and what talks to the network, which must take its security
// fixes. Of the AWS clients that are packed, that is the SDK's core. Zod is there for its types.
const { zod: _, ...installed } = { ...dependencies, ...peerDependencies };

const inputs = [];
async function bundle(options) {
  const result = await build({
    bundle: true,
    platform: 'node',
    external: Object.keys(installed),
    // The AWS clients' ES modules can be pruned of what is not used; their CommonJS build cannot.
    mainFields: ['module', 'main'],
    legalComments: 'none',
    metafile: true,
    ...options,
  });
  inputs.push(...Object.keys(result.metafile.inputs));
  return result;
}

// What a crawl remembers of a page holds only while the code that reads pages, with its libraries, stays the same.
const READERS = ['content', 'spider/response', 'spider/generic', 'model/web', 'download/browser'];
const readers = READERS.flatMap((name) =>
  readdirSync(`lib/${name}`, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts'))
    .sort()
    .map((file) => readFileSync(`lib/${name}/${file}`, 'utf8')),
).join('');
const versions = Object.keys({ ...dependencies, ...devDependencies })
  .filter((name) => readers.includes(`from '${name}`))
  .map((name) => manifestOf(`node_modules/${name}`).version);
const sha1 = (text) => createHash('sha1').update(text).digest('hex');
writeFileSync(
  'dist/lib/base/readers-digest.js',
  `export const READERS_DIGEST = '${sha1(readers + versions.join())}';\n`,
);

const parts = Object.entries({ ...LIBRARIES, ...SCRIPTS, content: CONTENT }).map(
  ([name, file]) => `'${name}': () => require('./${file}')`,
);
// An AWS client that is not installed gets a file of its own too.
const apart = new Map([['mcp', './dist/lib/cli/mcp/sdk.js'], ...ON_DEMAND.map((name) => [name, name])]);
const setClientApart = ({ path }) => {
  if (path in installed) return undefined;
  apart.set(basename(path), path);
  return { path: `#${basename(path)}`, external: true };
};
const { outputFiles } = await bundle({
  plugins: [{ name: 'clients', setup: (hooks) => hooks.onResolve({ filter: /^@aws-sdk\/client-/ }, setClientApart) }],
  stdin: { contents: `module.exports = { ${parts.join()} };`, resolveDir: 'dist' },
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'importMetaUrl' },
  minifyWhitespace: true,
  write: false,
});
// As ASCII it is read with no decoding, into half the memory. esbuild leaves other letters only in patterns and tagged templates.
const ascii = outputFiles[0].text.replace(
  /[^\0-\x7f]/g,
  (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
);
const code = `(function (require, module, importMetaUrl) {'use strict';${ascii}})`;
const digest = sha1(code).slice(0, 16);

rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(`${FOLDER}/on-demand`, { recursive: true });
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

write('on-demand/content.cjs', `module.exports = require('../load.cjs')('content');\n`);
for (const [name, source] of apart) {
  const stdin = { contents: `export * from '${source}';`, resolveDir: '.' };
  await bundle({ stdin, outfile: `${FOLDER}/on-demand/${name}.cjs`, minify: true });
}

// The construct, and at their own paths the modules that it bundles into functions with the installed dependencies.
const FUNCTIONS = readdirSync('functions').map((file) => `functions/${file.replace(/ts$/, 'js')}`);
await bundle({
  entryPoints: ['infra/index.js', 'lib/index.js', 'lib/project/bundled.js', CONTENT, ...FUNCTIONS].map(
    (file) => `dist/${file}`,
  ),
  external: [...Object.keys(installed), 'zod'],
  format: 'esm',
  splitting: true,
  outdir: `${FOLDER}/cdk`,
  chunkNames: 'shared/[hash]',
});

// Only the declarations that the entry points lead to.
const declarations = new Set([...Object.values(LIBRARIES), 'infra/index.js'].map((file) => join(file)));
for (const module of declarations) {
  const file = module.replace(/js$/, 'd.ts');
  cpSync(`dist/${file}`, `${FOLDER}/types/${file}`);
  for (const [, path] of readFileSync(`dist/${file}`, 'utf8').matchAll(/(?:from |import\()['"](\.[^'"]+)\.[jt]s['"]/g))
    declarations.add(join(dirname(file), `${path}.js`));
}

// The commands are all in the pack. Theirs starts as CommonJS, which spares it Node's loader of ES modules.
for (const file of readdirSync('dist/lib/cli', { recursive: true, encoding: 'utf8' }))
  if (file.endsWith('.js')) rmSync(`dist/lib/cli/${file}`);
writeFileSync('dist/lib/cli/package.json', '{ "type": "commonjs" }\n');
writeFileSync('dist/lib/cli/bin.js', `#!/usr/bin/env node\nrequire('../../packed/load.cjs')('bin');\n`, {
  mode: 0o755,
});

// PDF.js comes inside unpdf.
inputs.push('node_modules/pdfjs-dist');
const libraries = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
const notices = [...libraries].sort().map((folder) => {
  const { name, version, license } = manifestOf(folder);
  const files = readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice|third.party)/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, 'utf8'))].join(
    '\n\n',
  );
});
write(
  'LICENSES.txt',
  [...notices, `Adobe's character maps\n\n${readFileSync(`${CMAPS}/LICENSE`, 'utf8')}`].join('\n\n'),
);
