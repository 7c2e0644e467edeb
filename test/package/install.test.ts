import { exec } from 'node:child_process';
import { lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { send } from '../support/apps.ts';
import { tempFolder } from '../support/folder.ts';
import { makeDocx, makeXlsx } from '../support/office.ts';
import { serve } from '../support/site.ts';
import { expectManualToWork } from './manual.ts';

const env = {
  // The outer npm's variables would point the inner one at this repository.
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_(registry|cache|userconfig))|VITEST|AWS_)/.test(name),
    ),
  ),
  npm_config_prefer_offline: 'true',
  // npm chooses versions that support this Node, and would only warn if there were none.
  npm_config_engine_strict: 'true',
  // Or npx would install a stranger's package if ours were missing.
  npm_config_yes: 'false',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_REGION: 'us-east-1',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
  CDK_DISABLE_VERSION_CHECK: 'true',
};

async function sh(cwd: string, command: string, extra = {}) {
  return (await promisify(exec)(command, { cwd, env: { ...env, ...extra }, maxBuffer: 2 ** 26 })).stdout;
}

async function expectToCrawl(folder: string, command: (origin: string) => string, sql: string) {
  const { origin } = await serve({
    '/': '<title>A</title><h1>A</h1><a href="/b">b</a>',
    '/b': '<title>B</title><h1>B</h1>',
  });
  await sh(folder, `npx --no dragline crawl ${command(origin)}`);
  expect(JSON.parse(await sh(folder, `npx --no -- dragline query "${sql}" --format json`))).toEqual([
    { t: 'A' },
    { t: 'B' },
  ]);
}

/** As `du` counts: the blocks on the disk, and a file with two names once. */
function sizeOf(folder: string, counts = (_path: string) => true) {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter(counts);
  const entries = paths.map((path) => lstatSync(join(folder, path)));
  const files = entries.filter((entry) => entry.isFile());
  const blocks = new Map(entries.map(({ ino, blocks }) => [ino, blocks]));
  return {
    files: files.length,
    bytes: files.reduce((sum, { size }) => sum + size, 0),
    onDisk: [...blocks.values()].reduce((sum, count) => sum + count * 512, 0),
  };
}

/** The server and the readers of these files are packed apart, each in a file of its own. */
async function expectToServeAssistants(folder: string) {
  const file = (body: Buffer) => (_, response) => response.end(body);
  const { origin } = await serve({
    '/': '<title>Webs</title><h1>Webs</h1><p>A spider lays the frame first.',
    '/a.md': send('text/markdown', '# In Markdown'),
    '/a.docx': file(makeDocx('<w:p><w:r><w:t>In Word</w:t></w:r></w:p>')),
    '/a.xlsx': file(makeXlsx('<row><c><v>7</v></c></row>')),
  });
  const client = new Client({ name: 'test', version: '1' });
  const args = ['--no', '--', 'dragline', 'mcp', '-s', `PRIVATE_HOSTS=["${new URL(origin).host}"]`];
  await client.connect(new StdioClientTransport({ command: 'npx', args, cwd: folder, env }));
  onTestFinished(() => client.close());
  const call = async (name: string, input: Record<string, string>) =>
    JSON.stringify((await client.callTool({ name, arguments: input })).content);
  const pages = { '/': 'lays the frame', '/a.md': '# In Markdown', '/a.docx': 'In Word', '/a.xlsx': 'Stock' };
  for (const [path, text] of Object.entries(pages))
    expect(await call('scrape', { url: origin + path })).toContain(text);
  expect(await call('query', { sql: 'SELECT count(*) * 21 AS n FROM pages' })).toContain('42');
}

/** The construct builds the functions from packed code, and no declaration may name a library that is not installed. */
async function expectPackedWhole(folder: string) {
  const assets = readdirSync(join(folder, 'cdk.out')).filter((name) => name.startsWith('asset.'));
  expect(assets).toHaveLength(4);
  for (const asset of assets.map((name) => join(folder, 'cdk.out', name))) {
    expect(sizeOf(asset, (path) => !path.includes('on-demand')).bytes).toBeLessThan(3_000_000);
    expect(sizeOf(asset).bytes).toBeLessThan(7_000_000);
  }
  const entries = ['dragline', 'dragline/run', 'dragline/testing', 'dragline/cdk'];
  writeFileSync(join(folder, 'all.mts'), entries.map((name, at) => `export * as _${at} from '${name}';\n`).join(''));
  const command = 'npx --no -- tsc --ignoreConfig --noEmit --strict --module nodenext --types node all.mts';
  const faults = await sh(folder, command).catch((error: { stdout: string }) => error.stdout);
  expect(faults.match(/^(?:error|all\.mts|.*dragline\/dist).*/gm)).toBeNull();
}

async function expectWorkingProject(folder: string, stack: string) {
  await sh(folder, 'npm test');
  await expectToCrawl(folder, (origin) => `headings -a start=${origin}/`, 'SELECT text AS t FROM headings ORDER BY 1');
  // The CDK asks STS for the account, and goes on without when that is refused.
  const { origin } = await serve({});
  await sh(folder, 'npx --no -- cdk synth --quiet --no-notices', {
    AWS_ENDPOINT_URL: origin,
    AWS_ENDPOINT_URL_STS: origin,
  });
  expect(readFileSync(join(folder, `cdk.out/${stack}.template.json`), 'utf8')).toContain('"headings_raw"');
  await expectPackedWhole(folder);
  await expectManualToWork(folder, (command) => sh(folder, command));
}

test('installed from a tarball, it is light, crawls, serves MCP, and makes a project in a new folder that tests, crawls and synthesizes', async () => {
  const folder = tempFolder();
  const [{ filename }] = JSON.parse(await sh('.', `npm pack --json --silent --pack-destination ${folder}`));
  await sh(folder, `npm init -y && npm install ./${filename}`);
  const { files, bytes, onDisk } = sizeOf(join(folder, 'node_modules'));
  expect(files).toBeLessThan(6950);
  expect(bytes).toBeLessThan(200_000_000);
  expect(onDisk).toBeLessThan(200 * 2 ** 20);
  await expectToCrawl(folder, (origin) => `${origin}/`, 'SELECT title AS t FROM pages ORDER BY 1');
  await expectToServeAssistants(folder);
  const s3 = await serve(() => send('text/plain', 'http://127.0.0.1/', { 'content-range': 'bytes 0-16/17' }, 206));
  const seeded = sh(folder, 'npx --no -- dragline seed s3://lists/urls --crawl listed', {
    AWS_ENDPOINT_URL: s3.origin,
  });
  expect(await seeded).toBe('listed\n');
  await sh(folder, 'npx --no dragline init shop-watch');
  await expectWorkingProject(join(folder, 'shop-watch'), 'ShopWatch');
});

test('installed from the last commit by a git URL, it makes a project in place, with a spider of every template', async () => {
  const folder = join(tempFolder(), 'mine');
  mkdirSync(folder);
  await sh(
    folder,
    `npm init -y && npm install git+${pathToFileURL('.').href.replace(/\/$/, '')}#${(await sh('.', 'git rev-parse HEAD')).trim()}`,
  );
  await sh(folder, 'npx --no dragline init');
  for (const template of ['basic', 'crawl', 'xmlfeed', 'csvfeed', 'sitemap']) {
    await sh(folder, `npx --no -- dragline genspider -t ${template} my-${template} shop.example`);
  }
  await expectWorkingProject(folder, 'Mine');
});
