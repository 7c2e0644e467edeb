// What is timed, in order: a case works on what those before it have stored.
import { generateKeyPairSync } from 'node:crypto';
import { nameOf, priceOf } from './shop.mjs';

/** Commands that work only on a stack. */
export const LEFT_OUT = ['doctor'];

const KEY = generateKeyPairSync('ed25519').privateKey.export({ format: 'pem', type: 'pkcs8' });
const rpc = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;

/**
 * Each is a name and what to run: the `args` of `dragline`, or a `program`. `code` is the exit code if it is not 0,
 * `shop` changes the shop first, and `input` goes to stdin, which is closed once stdout matches `until`.
 */
export function casesOf(origin, pages) {
  const long = `${origin}/long`;
  const spider = `import lamps from './spiders/lamps.mjs';`;
  const cases = [
    ['--help', {}],
    ['init', { args: 'init fresh --skip-install' }],
    ['genspider', { args: 'genspider more shop.example' }],
    ['list', {}],
    ['settings', { args: 'settings --spider lamps' }],
    ['keys', { args: 'keys -s WEB_BOT_AUTH_KEY={"secret":"KEY"}', env: { KEY } }],
    ['fetch', { args: `fetch ${long}` }],
    ['fetch --markdown', { args: `fetch ${long} --markdown` }],
    ['select', { args: `select ${long} --css .cost::text` }],
    ['shell', { args: `shell ${long} -c response.css('h2').length` }],
    ['parse', { args: `parse ${long} --spider lamps` }],
    ['map', { args: `map ${origin}/list/0` }],
    [
      'mcp',
      {
        args: `mcp -s PRIVATE_HOSTS=["${new URL(origin).host}"]`,
        input:
          rpc(1, 'initialize', {
            protocolVersion: '2025-06-18',
            capabilities: {},
            clientInfo: { name: 'bench', version: '1' },
          }) +
          rpc(undefined, 'notifications/initialized') +
          rpc(2, 'tools/call', { name: 'scrape', arguments: { url: long } }),
        until: /## Lamp 1/,
      },
    ],
    ['crawl URL', { args: `crawl ${origin}/list/0` }],
    ['crawl --list', { args: `crawl ${origin}/list/0 --list` }],
    ['crawl --products', { args: `crawl ${origin}/list/0 --products` }],
    ['crawl --content', { args: `crawl ${origin}/list/0 --content --crawl content` }],
    ['export --markdown', { args: 'export content --markdown pages' }],
    ['export --chunks', { args: 'export content --chunks -O chunks.jsonl' }],
    ['crawl, archived', { args: 'crawl lamps --crawl first -s ARCHIVE=true' }],
    ['reparse', { args: 'reparse first' }],
    ['export .warc.gz', { args: 'export first -O first.warc.gz' }],
    ['crawl, remembered', { args: 'crawl lamps --crawl second -s REMEMBER=revalidate', shop: { day: 1 } }],
    ['status', { args: 'status second' }],
    ['crawls', {}],
    ['logs', { args: 'logs second' }],
    ['failures', { args: 'failures second' }],
    ['changes', { args: 'changes second' }],
    ['query', { args: ['query', 'SELECT price, count(*) FROM lamps_current GROUP BY 1'] }],
    ...['jsonl', 'csv', 'parquet', 'xlsx'].map((type) => [
      `export .${type}`,
      { args: `export second -O lamps.${type}` },
    ]),
    ['export --current', { args: 'export --current --spider lamps -O current.jsonl' }],
    ['deliver', { args: 'deliver lamps --to delivered.csv' }],
    ['report', { args: 'report second -o report.html' }],
    ['cost', { args: 'cost second --pages 1000000' }],
    ['retry', { args: 'retry second' }],
    ['forget', { args: 'forget lamps' }],
    ['crawl, held', { args: 'crawl lamps --crawl held', shop: { stock: pages / 2 }, code: 1 }],
    ['publish', { args: 'publish held' }],
    ['delete', { args: 'delete first' }],
    ['seed', { args: 'seed urls.txt --crawl open', shop: { stock: pages } }],
    ['throttle', { args: 'throttle shop.example --delay 1' }],
    ['stop', { args: 'stop open' }],
    ['seed, one URL', { args: `seed ${origin}/list/0 --spider lamps --crawl later` }],
    ['pause', { args: 'pause later' }],
    ['resume, which crawls', { args: 'resume later' }],
    [
      'learn',
      {
        args: [
          'learn',
          'learned',
          `${origin}/lamp/4`,
          `name=${nameOf(4)}`,
          `price=${priceOf(4)}`,
          '--from',
          `${origin}/list/0`,
        ],
      },
    ],
    ['crawl, learned', { args: 'crawl learned' }],
    ['repair', { args: 'repair learned --write', shop: { isRedesigned: true } }],
    [
      '`dragline`',
      {
        shop: { isRedesigned: false },
        program: `import { Response } from 'dragline';
        import { readFileSync } from 'node:fs';
        const page = new Response({ url: '${long}' }, { url: '${long}', status: 200, headers: {}, body: readFileSync('long.html') });
        if (page.css('.cost::text').getAll().length !== ${pages}) process.exit(1);`,
      },
    ],
    [
      '`dragline/run`: scrape',
      {
        program: `import { scrape } from 'dragline/run';
        for (let id = 0; id < ${pages}; id += 10) (await scrape('${origin}/lamp/' + id)).css('title::text').get();`,
      },
    ],
    [
      '`dragline/run`: crawl',
      {
        program: `import { crawl } from 'dragline/run'; ${spider}
        if ((await crawl(lamps).result()).problems.length > 0) process.exit(1);`,
      },
    ],
    [
      '`dragline/testing`: runCallback',
      {
        program: `import { runCallback } from 'dragline/testing'; ${spider}
        import { readFileSync } from 'node:fs';
        const { requests } = await runCallback(lamps, 'parse', readFileSync('long.html', 'utf8'));
        if (requests.length !== ${pages}) process.exit(1);`,
      },
    ],
    [
      '`dragline/testing`: runSpider',
      {
        program: `import { runSpider } from 'dragline/testing'; ${spider}
        import { readFileSync } from 'node:fs';
        const site = { '/list/0': readFileSync('long.html', 'utf8') };
        for (let id = 0; id < ${pages}; id++) site['/lamp/' + id] = '<h1>Lamp</h1><p class=price>$1</p>';
        if ((await runSpider(lamps, site)).items().length !== ${pages}) process.exit(1);`,
      },
    ],
    [
      '`dragline/cdk`: synth',
      {
        // Otherwise nobody waits for esbuild's process, and its time is not counted.
        env: { CDK_OUTDIR: 'cdk.out', ESBUILD_WORKER_THREADS: '0' },
        program: `import { App, Stack } from 'aws-cdk-lib';
        import { Crawler } from 'dragline/cdk';
        const app = new App();
        new Crawler(new Stack(app, 'Shop'), 'Crawler');
        app.synth();`,
      },
    ],
    [
      'the CDK alone: synth',
      {
        env: { CDK_OUTDIR: 'cdk.out' },
        program: `import { App, Stack } from 'aws-cdk-lib';
        import { Function, Code, Runtime } from 'aws-cdk-lib/aws-lambda';
        const app = new App();
        new Function(new Stack(app, 'Empty'), 'One', { code: Code.fromInline('0'), handler: 'a.b', runtime: Runtime.NODEJS_24_X });
        app.synth();`,
      },
    ],
  ];
  return cases.map(([name, { args = name, ...rest }]) => ({
    name,
    args: typeof args === 'string' ? args.split(' ') : args,
    ...rest,
  }));
}
