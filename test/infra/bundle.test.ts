import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Template } from 'aws-cdk-lib/assertions';
import { LayerVersion } from 'aws-cdk-lib/aws-lambda';
import { expect, onTestFinished, test } from 'vitest';
import { bundleFunctions, type Sources } from '../../infra/bundle.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { makeXlsx } from '../support/office.ts';
import { PAGE_CASES } from '../support/page-cases.ts';
import { BOOKS, crawlerStack } from './synth.ts';

const LAMBDA_FLAGS = ['--no-experimental-require-module', '--no-experimental-detect-module'];

const spider = (name: string, code = '', more = '') => `import { defineSpider } from 'dragline';
${code}
export default defineSpider({ name: '${name}', items: [], callbacks: { parse() {} }, ${more} });`;

/** A project that is the current folder until the test ends. */
function project(files: Record<string, string>) {
  const [folder, before] = [
    tempFolder({ 'package.json': '{"type":"module"}', 'node_modules/package.json': '{}', ...files }),
    process.cwd(),
  ];
  process.chdir(folder);
  onTestFinished(() => process.chdir(before));
  const bundle = (sources: Partial<Sources> = {}) =>
    bundleFunctions('out', ['pipeline'], { spiders: { shop: 'spiders/shop.ts' }, folder: 'spiders', ...sources });
  const inBundle = (code: string) =>
    execFileSync(
      process.execPath,
      [
        ...LAMBDA_FLAGS,
        '--enable-source-maps',
        '-e',
        `require('./index.js').project.then(async (project) => { ${code} })`,
      ],
      {
        cwd: join(folder, 'out/pipeline'),
        encoding: 'utf8',
      },
    );
  return { folder, bundle, inBundle };
}

test("zod is Dragline's in a spider and a package's own in that package, locally and in a bundle", async () => {
  const { folder, bundle, inBundle } = project({
    'node_modules/zod/index.js': `exports.z = { version: 'another' };`,
    'node_modules/helper/index.js': `exports.version = require('zod').z.version;`,
    'spiders/shop.ts': spider(
      'shop',
      `import { z as ours } from 'dragline'; import { version } from 'helper'; import { z } from 'zod';
      console.log(z === ours, version);`,
    ),
  });
  expect(await dragline(folder, ['list'])).toMatchObject({ code: 0, stdout: 'true another\nshop\n' });
  bundle();
  expect(inBundle(`project.unloaded.get('shop')()`)).toBe('true another\n');
});

test("the parse function's bundle holds what reads each kind of document", () => {
  const japanese = PAGE_CASES.find(({ id }) => id === 'pdf-predefined-japanese-cmap')!;
  const styles = { 'xl/styles.xml': '<styleSheet><cellXfs><xf numFmtId="9"/></cellXfs></styleSheet>' };
  const files = {
    pdf: japanese.routes[japanese.start]!.bodyBase64,
    xlsx: makeXlsx('<row><c><v>0.5</v></c></row>', styles).toString('base64'),
    md: btoa('*Silk*'),
  };
  const { folder } = project({ 'spiders/shop.ts': spider('shop') });
  bundleFunctions('out', ['parse'], { spiders: { shop: 'spiders/shop.ts' }, folder: 'spiders' });
  const code = `const { Response } = require('./node_modules/dragline');
    for (const [kind, body] of Object.entries(${JSON.stringify(files)}))
      console.log(new Response({ url: 'http://a.test/a.' + kind }, { body: Buffer.from(body, 'base64') }).toText());`;
  const printed = execFileSync(process.execPath, [...LAMBDA_FLAGS, '-e', code], {
    cwd: join(folder, 'out/parse'),
    encoding: 'utf8',
  });
  expect(printed).toMatch(/図書館[^]*\n50%\nSilk\n$/);
});

const ONLY_ESM = (name: string) => ({
  [`node_modules/${name}/package.json`]: '{"type":"module","exports":{"import":"./main.js"}}',
  [`node_modules/${name}/main.js`]: `export const name = await Promise.resolve('${name}');`,
});

test('packages that are only ESM, a top-level await and CommonJS files load locally, in a construct and in a bundle', async () => {
  const { folder, bundle, inBundle } = project({
    ...ONLY_ESM('packed'),
    ...ONLY_ESM('layered'),
    'old.cjs': `exports.old = require('./old.json').name + require('node:path').basename(__filename);`,
    'old.json': '{"name":"json:"}',
    'late #1.ts': `export default 'late';`,
    'parts/one.ts': `export default 1;`,
    'parts/two.js': `export default 2;`,
    'spiders/shop.ts': spider(
      'shop',
      `import { name } from 'packed'; import * as layered from 'layered'; import { old } from '../old.cjs';
      const { default: late } = await import('../late #1.ts');
      const [one, two] = 'one two'.split(' ');
      const parts = [await import('../parts/' + one + '.ts'), await import(\`../parts/\${two}.js\`)];
      console.log(name, layered.name, old, late, parts[0].default, parts[1].default);`,
    ),
  });
  const printed = 'packed layered json:old.cjs late 1 2\n';
  expect(await dragline(folder, ['list'])).toMatchObject({ stdout: `${printed}shop\n`, stderr: '' });
  expect(() => crawlerStack(folder, { defaultSpider: 'shop' })).not.toThrow();
  bundle({ externals: ['layered'] });
  expect(inBundle(`project.unloaded.get('shop')()`)).toBe(printed);
});

test.each([
  ['a package', `import 'helper';`],
  ["a file of the user's", `import '../later.cjs';`],
])('an external that is only ESM is refused if %s would require it in a callback', (_, code) => {
  const later = `exports.later = () => require('layered');`;
  const { bundle } = project({
    'node_modules/layered/package.json': '{"type":"module","exports":"./main.js"}',
    'node_modules/layered/main.js': 'export default 1;',
    'node_modules/helper/index.js': later,
    'later.cjs': later,
    'spiders/shop.ts': spider('shop', code),
  });
  expect(() => bundle({ externals: ['layered'] })).toThrow(/layered needs require\(\) to load an ES module/);
});

test("an error in a bundle names the user's file and line", () => {
  const { bundle, inBundle } = project({
    'fail.ts': `type Never = never;\n\nexport function fail(): Never {\n  throw new Error(import.meta.url);\n}`,
    'spiders/shop.ts': spider('shop', `import { fail } from '../fail.ts';`, 'closed: fail'),
  });
  bundle();
  const code = `project.unloaded.get('shop')().then((shop) => shop.closed()).catch(({ stack }) => console.log(stack))`;
  expect(inBundle(code)).toMatch(/pipeline\/fail\.ts\n.*pipeline\/fail\.ts:4:9/);
});

test('a function loads only the spider that it runs, and what two of them import only once', () => {
  const { bundle, inBundle } = project({
    'dragline.config.ts': `import stamp from './stamp.ts'; export default { depthLimit: 3, pipelines: [stamp] };`,
    'stamp.ts': `console.log('stamp'); export default (item) => item;`,
    'node_modules/heavy/index.js': `console.log('heavy');`,
    'spiders/shop.ts': spider('shop', `import stamp from '../stamp'; console.log('shop');`, 'pipelines: [stamp]'),
    'spiders/other.ts': spider('other', `import 'heavy'; console.log('other');`),
  });
  bundle({ spiders: { shop: 'spiders/shop.ts', other: 'spiders/other.ts' }, configFile: 'dragline.config.ts' });
  const code = `console.log((await project.unloaded.get('shop')()).pipelines[0] === project.steps.pipelines[0], project.settings)`;
  expect(inBundle(code)).toBe('stamp\nshop\ntrue { depthLimit: 3 }\n');
});

test('data files are read in a bundle as they are locally, however their paths are made', async () => {
  const { folder, bundle, inBundle } = project({
    '.env': 'PASSWORD=hidden',
    'notes.txt': 'named by nothing',
    'top.txt': 'top',
    'data/gb.csv': 'gb',
    'tables/fr.csv': 'fr',
    'spiders/uk/towns.csv': 'towns',
    'spiders/uk/codes.json': '{"code":"json"}',
    'spiders/uk/words.csv': 'text',
    'lib/read.ts': `import { readFileSync } from 'node:fs';
      import { join, relative } from 'node:path';
      export const country = (code: string) => readFileSync(new URL(\`../data/\${code}.csv\`, import.meta.url), 'utf8');
      export const table = (name: string) => readFileSync(join(import.meta.dirname, '..', 'tables', name), 'utf8');
      export const unused = () => readFileSync('.env');`,
    'spiders/uk/shop.ts': spider(
      'shop',
      `import { readFileSync } from 'node:fs';
      import { fileURLToPath } from 'node:url';
      import { country, table } from '../../lib/read.js';
      import codes from './codes.json' with { type: 'json' };
      import words from './words.csv' with { type: 'text' };
      const __dirname = fileURLToPath(new URL('.', import.meta.url));
      const towns = readFileSync(__dirname + ['towns', 'csv'].join('.'), 'utf8');
      console.log(towns, country('gb'), table('fr.csv'), readFileSync('top.txt', 'utf8'), codes.code, words);`,
    ),
  });
  const read = 'towns gb fr top json text\n';
  expect(await dragline(folder, ['list'])).toMatchObject({ stdout: `${read}shop\n`, stderr: '' });
  bundle({ spiders: { shop: 'spiders/uk/shop.ts' } });
  expect(inBundle(`project.unloaded.get('shop')()`)).toBe(read);
  expect(['.env', 'notes.txt'].filter((name) => existsSync(join('out/pipeline', name)))).toEqual([]);
});

test('a file that would be missing from a bundle is refused, with the import that works', () => {
  const read = `import { readFileSync } from 'node:fs'; readFileSync(['far', 'csv'].join('.'));`;
  expect(project({ 'far.csv': '', 'spiders/shop.ts': spider('shop', read) }).bundle).toThrow(
    /Spider shop loads here, but not .*far\.csv.*import data from '\.\/far\.csv' with \{ type: 'text' \}/s,
  );
});

test.each([
  ['has native code', `module.exports = require('./build.node');`],
  ['reads a file of its own', `require('fs').readFileSync(__dirname + '/build.node');`],
  ['depends on one that cannot be bundled', `require('inner');`],
])('a package that %s is named', (_, code) => {
  const { bundle } = project({
    'node_modules/@acme/fast/index.js': code,
    'node_modules/@acme/fast/build.node': '',
    'node_modules/inner/index.js': `require('not-installed');`,
    'spiders/shop.ts': spider('shop', `export const later = () => import('@acme/fast');`),
  });
  expect(bundle).toThrow(/The package @acme\/fast cannot be bundled.*"externals"/s);
});

test('the construct takes externals, layers and environment variables', () => {
  const { folder } = project({
    'node_modules/fast/index.js': `require('fs').readFileSync(__dirname + '/table.bin');`,
    'node_modules/fast/table.bin': '',
    'spiders/books.ts': `import 'fast';\n${BOOKS}`,
  });
  const arn = 'arn:aws:lambda:eu-west-1:111111111111:layer:fast:1';
  const { stack } = crawlerStack(
    folder,
    (stack) => ({
      externals: ['fast'],
      layers: [LayerVersion.fromLayerVersionArn(stack, 'Fast', arn)],
      environment: { REGION: 'eu' },
    }),
    true,
  );
  const Environment = { Variables: { REGION: 'eu', NODE_OPTIONS: '--enable-source-maps' } };
  Template.fromStack(stack).allResourcesProperties('AWS::Lambda::Function', { Layers: [arn], Environment });
});

test('each bundle is under 3 MB without what is loaded on demand, has no CDK or native code, and loads as Lambda would load it', () => {
  const { folder } = project({ 'spiders/books.ts': BOOKS });
  const out = crawlerStack(folder, {}, true).app.synth().directory;
  const assets = readdirSync(out).filter((name) => name.startsWith('asset.'));
  expect(assets).toHaveLength(4);
  for (const asset of assets) {
    const files = readdirSync(join(out, asset), { recursive: true, withFileTypes: true }).filter((file) =>
      file.isFile(),
    );
    const code = Buffer.concat(files.map((file) => readFileSync(join(file.parentPath, file.name))));
    const atStart = files.filter(
      ({ parentPath, name }) => !/dragline.on-demand/.test(join(relative(out, parentPath), name)),
    );
    const sizes = atStart.map(({ parentPath, name }) => statSync(join(parentPath, name)).size);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(3_000_000);
    expect(code.length).toBeLessThan(7_000_000);
    expect(/aws-cdk-lib|lmdb|@duckdb|ESBUILD_BINARY_PATH/.exec(code.toString())?.[0]).toBeUndefined();
    const script = `const { handler } = require('./index.js'); console.log(typeof handler, handler.length <= 2)`;
    expect(
      execFileSync(process.execPath, [...LAMBDA_FLAGS, '-e', script], {
        cwd: join(out, asset),
        encoding: 'utf8',
        stdio: 'pipe',
      }),
    ).toBe('function true\n');
  }
});
