import { exec } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';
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
  await expectManualToWork(folder, (command) => sh(folder, command));
}

test('installed from a tarball, it crawls, and makes a project in a new folder that tests, crawls and synthesizes', async () => {
  const folder = tempFolder({ 'package.json': '{}' });
  const [{ filename }] = JSON.parse(await sh('.', `npm pack --json --silent --pack-destination ${folder}`));
  await sh(folder, `npm install ./${filename}`);
  await expectToCrawl(folder, (origin) => `${origin}/`, 'SELECT title AS t FROM pages ORDER BY 1');
  await sh(folder, 'npx --no dragline init shop-watch');
  await expectWorkingProject(join(folder, 'shop-watch'), 'ShopWatch');
});

test('installed from the last commit by a git URL, it makes a project in place, with a spider of every template', async () => {
  const folder = join(tempFolder({ 'mine/package.json': '{}' }), 'mine');
  await sh(
    folder,
    `npm install git+${pathToFileURL('.').href.replace(/\/$/, '')}#${(await sh('.', 'git rev-parse HEAD')).trim()}`,
  );
  await sh(folder, 'npx --no dragline init');
  for (const template of ['basic', 'crawl', 'xmlfeed', 'csvfeed', 'sitemap']) {
    await sh(folder, `npx --no -- dragline genspider -t ${template} my-${template} shop.example`);
  }
  await expectWorkingProject(folder, 'Mine');
});
