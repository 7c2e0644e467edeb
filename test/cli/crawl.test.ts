import { readdirSync, readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test, vi } from 'vitest';
import { dragline, startDragline } from '../support/cli.ts';
import { type Handler, page, serve } from '../support/site.ts';
import { enterFolder, run, spiderSource } from './run.ts';

const until = (check: () => unknown) => vi.waitFor(check, { timeout: 25_000, interval: 50 });
const statusOf = async (id: string) => JSON.parse((await run('status', id, '--json')).stdout);

const titlesIn = (file: string) =>
  readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).title as string)
    .sort();

/** A page that is not answered until it is released. */
function heldPage(html: string) {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  const handler: Handler = (_, response) =>
    released.then(() => response.writeHead(200, { 'content-type': 'text/html' }).end(html));
  return { handler, release };
}

test('a crawl writes its items, passes on all that the spider prints, and its failures can be retried', async () => {
  const routes: Record<string, string> = { '/': page('Home', '/a', '/late'), '/a': page('A', '/') };
  const { origin, hits } = await serve(routes);
  const closed = `closed() { for (let i = 0; i < 500; i++) console.log(i); console.error('bye'); },`;
  const folder = enterFolder({ 'one-off.ts': spiderSource(`startUrls: ['${origin}/'], ${closed}`) });

  const { code, stdout, stderr } = await dragline(folder, [
    'crawl',
    'one-off.ts',
    '--crawl',
    'c',
    '-o',
    'out/books.jsonl',
  ]);
  expect(code).toBe(0);
  expect(stdout).toBe(Array.from({ length: 500 }, (_, i) => `${i}\n`).join(''));
  expect(stderr).toMatch(
    /^Starting crawl c\.\n[^]*bye\n[^]*Crawl c finished after .*: 2 done, 1 failed, 2 items\.\n +Failed +1 +http 404/,
  );
  expect(stderr).not.toContain('\x1b');
  expect(titlesIn('out/books.jsonl')).toEqual(['A', 'Home']);

  routes['/late'] = page('Late', '/');
  hits.length = 0;
  expect((await dragline(folder, ['retry', '-o', 'out/books.jsonl'])).code).toBe(0);
  expect(hits.filter((hit) => hit !== '/robots.txt')).toEqual(['/late']);
  expect(titlesIn('out/books.jsonl')).toEqual(['A', 'Home', 'Late']);
});

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
] as const)('after %s, the command that is printed finishes the crawl', async (signal, code) => {
  const slow = heldPage(page('Slow'));
  const { origin, hits } = await serve({ '/': page('Home', '/slow'), '/slow': slow.handler });
  const folder = enterFolder();
  const first = startDragline(folder, ['crawl', `${origin}/`, '-o', 'out.jsonl']);
  await until(() => expect(hits).toContain('/slow'));
  first.child.kill(signal);
  const interrupted = await first.ended;
  expect(interrupted.code).toBe(code);

  slow.release();
  const [, command] = /^Continue with: dragline (.*)/m.exec(interrupted.stderr)!;
  expect(await dragline(folder, command!.split(' '))).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^Continuing/),
  });
  expect(titlesIn('out.jsonl')).toEqual(['Home', 'Slow']);
});

test('a seeded crawl runs with no start URLs, and is paused, seeded and resumed from another process', async () => {
  const slow = heldPage(page('Slow'));
  const { origin, hits } = await serve({ '/slow': slow.handler, '/more': page('More') });
  const folder = enterFolder({ 'one-off.ts': spiderSource(`startUrls: ['${origin}/unwanted'],`) });
  await run('seed', `${origin}/slow`, '--spider', 'one-off.ts', '--crawl', 'c');
  const crawling = startDragline(folder, ['crawl', '--crawl', 'c', '-O', 'out.jsonl']);
  await until(() => expect(hits).toContain('/slow'));
  expect(await statusOf('c')).toMatchObject({ status: 'running' });

  expect((await run('pause')).code).toBe(0);
  expect((await run('seed', `${origin}/more`, '--spider', 'books')).stdout).toBe('c\n');
  slow.release();
  await until(async () =>
    expect(await statusOf('c')).toMatchObject({ status: 'paused', queued: 1, stats: { done: 1 } }),
  );
  expect(hits).not.toContain('/more');

  expect((await run('resume')).code).toBe(0);
  const followed = await run('status', '--follow', '--json');
  expect(JSON.parse(followed.stdout.trim().split('\n').at(-1)!)).toMatchObject({ status: 'succeeded' });
  expect((await crawling.ended).code).toBe(0);
  expect(titlesIn('out.jsonl')).toEqual(['More', 'Slow']);
  expect(hits).not.toContain('/unwanted');
});

test('stop finishes a crawl that no process is running, with no download', async () => {
  const { origin, hits } = await serve({});
  const folder = enterFolder();
  await run('seed', `${origin}/`, '--crawl', 'c');
  expect((await dragline(folder, ['stop'])).code).toBe(0);
  expect(await statusOf('c')).toMatchObject({ reason: 'stopped' });
  expect(hits).toEqual([]);
});

test('a crawl that robots.txt forbids says so and exits with 1', async () => {
  const { origin } = await serve({ '/robots.txt': (_, response) => response.end('User-agent: *\nDisallow: /') });
  const { code, stderr } = await dragline(enterFolder(), ['crawl', `${origin}/`]);
  expect(code).toBe(1);
  expect(stderr).toContain('ROBOTSTXT_OBEY=false');
});

test('--sitemap crawls the pages that are listed', async () => {
  const { origin } = await serve({
    '/sitemap.xml': (_, response): unknown => response.end(`<urlset><url><loc>${origin}/listed</loc></url></urlset>`),
    '/listed': page('Listed'),
  });
  expect((await dragline(enterFolder(), ['crawl', '--sitemap', `${origin}/sitemap.xml`, '-o', 'out.jsonl'])).code).toBe(
    0,
  );
  expect(titlesIn('out.jsonl')).toEqual(['Listed']);
});

test('a mistake exits with 2 and leaves no folder, and the main thread has loaded no package', async () => {
  const folder = enterFolder({
    'hooks.mjs': `export function resolve(name, context, next) {
      if (!/^(node:|file:|\\.)/.test(name)) throw new Error('The main thread loads ' + name);
      return next(name, context);
    }`,
    'watch.mjs': `import { register } from 'node:module';
      import { isMainThread } from 'node:worker_threads';
      if (isMainThread) register('./hooks.mjs', import.meta.url);`,
  });
  const env = { NODE_OPTIONS: `--no-deprecation --import ${pathToFileURL('watch.mjs').href}` };
  expect(await dragline(folder, ['crawl', 'example.com'], { env })).toEqual({
    code: 2,
    stdout: '',
    stderr: '"example.com" has no scheme. Start it with https:// or http://.\n',
  });
  expect(readdirSync(folder).sort()).toEqual(['hooks.mjs', 'watch.mjs']);
});

test('a reader that goes away is no error', async () => {
  const { child, ended } = startDragline(enterFolder(), ['crawl', '--help']);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

test('a crawl whose closed() throws stays published, and exits with 1', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const closed = `closed() { throw new Error('No mail server'); },`;
  const folder = enterFolder({ 'one-off.ts': spiderSource(`startUrls: ['${origin}/'], ${closed}`) });
  const { code, stderr } = await dragline(folder, ['crawl', 'one-off.ts', '--crawl', 'c']);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/c failed after[^]*closed\(\) failed.*No mail server/)]);
  expect((await run('changes', 'c')).code).toBe(0);
});
