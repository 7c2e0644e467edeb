import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { send } from '../support/apps.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { MANUAL } from '../support/manual.ts';
import { makeDocx, makeXlsx } from '../support/office.ts';
import { type Handler, serve } from '../support/site.ts';

const lines = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('a site becomes rows, a folder of Markdown and chunks, beside a project with its own documents', async () => {
  const { origin } = await serve(MANUAL);
  const folder = tempFolder({
    'spiders/own.ts': `import { defineItem, defineSpider, z } from 'dragline';
      const Own = defineItem('documents', { title: z.int() });
      export default defineSpider({ name: 'own', items: [Own], startUrls: ['${origin}/docs/'], callbacks: { *parse() { yield Own({ title: 7 }); } } });`,
  });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await dragline(folder, args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const stored = lines(await run('crawl', `${origin}/docs/`, '--content', '--under', '--crawl', 'docs', '-o', '-'));
  expect(stored.map(({ url }) => String(url).slice(origin.length)).sort()).toEqual([
    '/docs/',
    '/docs/guide.pdf',
    '/docs/start.html',
    '/docs/start.html?from=1',
  ]);
  const { items } = JSON.parse(await run('status', 'docs', '--json')).stats;
  expect(await run('report', 'docs', '-o', '-')).toMatch(new RegExp(`Items</p><b>${items}</b>`));
  const twins = 'SELECT count(*)::int AS n FROM documents GROUP BY content_hash, canonical ORDER BY n';
  expect(JSON.parse(await run('query', twins, '--format', 'json'))).toEqual([{ n: 1 }, { n: 1 }, { n: 2 }]);

  await run('crawl', 'own');
  expect(JSON.parse(await run('query', 'SELECT title FROM documents', '--format', 'json'))).toEqual([{ title: 7 }]);

  const chunks = lines(await run('export', 'docs', '--markdown', 'out', '--chunks', '--chunk-size', '200'));
  expect(chunks).toContainEqual({
    id: expect.any(String),
    url: `${origin}/docs/start.html#install`,
    title: 'Getting started',
    headings: ['Getting started', 'Install'],
    markdown: '## Install\n\n```sh\nnpm install silk\n```',
  });
  expect(readdirSync(join(folder, 'out/docs')).sort()).toEqual([
    'guide.pdf.md',
    'index.md',
    'start-from-1.md',
    'start.md',
  ]);
  const file = readFileSync(join(folder, 'out/docs/start.md'), 'utf8');
  const printed = await run('fetch', `${origin}/docs/start.html`, '--markdown');
  expect(file).toBe(
    `---\nurl: "${origin}/docs/start.html"\ntitle: "Getting started"\nlanguage: "en"\ncanonical: "${origin}/docs/start.html"\n---\n\n${printed}`,
  );
  expect(readFileSync(join(folder, 'out/llms.txt'), 'utf8')).toMatch(
    /^# Silk\n\n## docs\n\n- \[Silk\]\(docs\/index.md\)\n- \[Guide\]/,
  );
  expect(await dragline(folder, ['export', '--markdown', 'none'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has no documents'),
  });
});

test('--content with a spider, and a pattern that is no regular expression, are refused with their cause', async () => {
  const { origin, hits } = await serve(MANUAL);
  const refusal = (message: string) => ({ code: 2, stderr: expect.stringContaining(message) });
  expect(await dragline(tempFolder(), ['crawl', 'books', '--content'])).toMatchObject(
    refusal('call response.content()'),
  );
  expect(await dragline(tempFolder(), ['crawl', origin, '--include', '*.html'])).toMatchObject(
    refusal('is a regular expression'),
  );
  expect(hits).toEqual([]);
});

test('a crawl loads the extractor only with --content, and the PDF reader only when a PDF arrives', async () => {
  const { origin } = await serve(MANUAL);
  const folder = tempFolder({
    'spy.cjs': `const Module = require('node:module'), resolve = Module._resolveFilename;
      Module._resolveFilename = (name, ...rest) => (require('node:fs').appendFileSync('asked', name + '\\n'), resolve(name, ...rest));`,
  });
  const asked = async (...args: string[]) => {
    await dragline(folder, ['crawl', `${origin}/docs/`, ...args], { env: { NODE_OPTIONS: '--require ./spy.cjs' } });
    return [...new Set(readFileSync(join(folder, 'asked'), 'utf8').match(/^#(?:content|unpdf|acorn|chrono-node)$/gm))];
  };
  expect(await asked()).toEqual([]);
  expect(await asked('--content', '--exclude', 'pdf$')).toEqual(['#content']);
  expect(await asked('--content')).toEqual(['#content', '#unpdf']);
});

test("a site's documents are stored but not its sources, --drop has remembered pages read again, and shells are told of", async () => {
  const links = 'index.md _sources/a.rst.txt notes.md notes.txt setup.py a.docx a.xlsx app'.split(' ');
  const bytes =
    (body: Buffer): Handler =>
    (_, response) =>
      response.end(body);
  const { origin } = await serve({
    '/': `<main><p>Home<p class=promo>Buy</main><nav>${links.map((href) => `<a href=${href}>Link</a>`).join('')}`,
    ...Object.fromEntries(links.slice(0, 5).map((name) => [`/${name}`, send('text/plain', `In ${name}`)])),
    '/a.docx': bytes(makeDocx('<w:p><w:r><w:t>In Word</w:t></w:r></w:p>')),
    '/a.xlsx': bytes(makeXlsx('<row><c><v>7</v></c></row>')),
    '/app': '<div id=app></div><script src=app.js></script>',
  });
  const folder = tempFolder();
  const crawl = (...more: string[]) =>
    dragline(folder, ['crawl', origin, '-s', 'REMEMBER=revalidate', '--keep', 'main', '-o', '-', ...more]);
  const texts = (stdout: string) => lines(stdout).flatMap(({ text }) => text ?? []);
  const first = await crawl();
  expect(texts(first.stdout).sort((a, b) => (a < b ? -1 : 1))).toEqual([
    'Home\n\nBuy',
    'In Word',
    'In notes.md',
    'In notes.txt',
    'Stock\n\n7',
  ]);
  expect(first.stderr).toContain('1 came empty, for a script to fill. Add --render');
  expect(texts((await crawl('--drop', '.promo')).stdout)).toEqual(['Home']);
  expect(await crawl('--drop', 'p[')).toMatchObject({ code: 2, stderr: expect.stringContaining('--drop') });
});

test('the build stamps the code that reads pages, for what is remembered to go by', () => {
  const [, digest] = /'([\da-f]{40})'/.exec(readFileSync('dist/lib/base/readers-digest.js', 'utf8'))!;
  expect(readFileSync('dist/packed/code.js', 'latin1')).toContain(digest);
});

test('a page that two spellings of its URL give is exported and delivered once', async () => {
  const texts: Record<string, string> = {
    '/guide/index.html': 'Guide',
    '/guide/': 'Guide',
    '/other/': 'Guide',
    '/faq/index.php': 'Answers',
    '/faq/': 'Questions',
    '/alone/index.html': 'Alone',
  };
  const links = Object.keys(texts).map((path) => `<a href="${path}">Link</a>`);
  const { origin } = await serve((path) =>
    path === '/' ? links.join('') : texts[path] && `<main><p>${texts[path]}</main>`,
  );
  const folder = tempFolder({
    'dragline.config.ts': `import { appendFileSync } from 'node:fs';
      import { toFunction } from 'dragline';
      const keep = ({ changes }) => appendFileSync('sent', JSON.stringify(changes.map(({ row }) => row)));
      export default { destinations: [toFunction({ name: 'index', chunks: true }, keep)] };`,
  });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await dragline(folder, args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const pathsIn = (text: string) =>
    Array.from(text.matchAll(/"url":"http:[^"]*?\d(\/[^"]+)"/g), ([, path]) => path!).sort();
  const distinct = Object.keys(texts).slice(1).sort();
  expect(pathsIn(await run('crawl', `${origin}/`, '--content', '-o', '-'))).toEqual(distinct);
  expect(pathsIn(await run('export', '--chunks', '--markdown', 'out'))).toEqual(distinct);
  expect(readdirSync(join(folder, 'out/guide'))).toEqual(['index.md']);
  expect(pathsIn(readFileSync(join(folder, 'sent'), 'utf8'))).toEqual(distinct);
});

test('an index that follows the changes of chunks equals an export, as spellings of a URL come, change and go', async () => {
  const days: Record<string, string>[] = [
    { '/a/': 'A', '/a/index.html': 'A', '/b/': 'B', '/b.html': 'B', '/c.html': 'C', '/d/': 'D', '/d.php': 'D' },
    { '/a/index.html': 'A', '/b/': 'New', '/b.html': 'B', '/c': 'C', '/c.html': 'C', '/d/': 'E', '/d.php': 'E' },
    { '/a/index.html': 'Later', '/b/': 'B', '/b.html': 'B', '/c': 'C', '/d/': 'E', '/d.php': 'E' },
  ];
  let texts = days[0]!;
  const { origin } = await serve((path) =>
    path === '/'
      ? Object.keys(texts).reduce((html, link) => `${html}<a href="${link}">Link</a>`, '')
      : texts[path] && `<main><p>${texts[path]}</main>`,
  );
  const folder = tempFolder({
    'dragline.config.ts': `import { appendFileSync } from 'node:fs';
      import { toFunction } from 'dragline';
      const keep = ({ changes }) => changes.forEach(({ change, row }) => appendFileSync('sent', JSON.stringify({ change, ...row }) + '\\n'));
      export default { destinations: [toFunction({ name: 'index', chunks: true }, keep)] };`,
  });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await dragline(folder, args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const indexAfter = (changes: string) => {
    const index = new Map<string, string>();
    for (const { change, id, url, markdown } of lines(changes)) {
      if (change === 'removed') index.delete(id);
      else if (url !== `${origin}/`) index.set(id, `${url.slice(origin.length)} ${markdown}`);
    }
    return [...index.values()].sort();
  };
  const wanted = [
    ['/a/ A', '/b/ B', '/c.html C', '/d/ D'],
    ['/a/index.html A', '/b.html B', '/b/ New', '/c C', '/d/ E'],
    ['/a/index.html Later', '/b/ B', '/c C', '/d/ E'],
  ];
  for (const [day, pages] of days.entries()) {
    texts = pages;
    await run('crawl', `${origin}/`, '--content', '--crawl', `day${day}`);
    expect(indexAfter(readFileSync(join(folder, 'sent'), 'utf8'))).toEqual(wanted[day]);
  }
  expect(indexAfter(await run('export', '--current', '--chunks'))).toEqual(wanted[2]);
  // Asked for after all the crawls, so the current rows are no longer those that the first two left.
  let changes = '';
  for (const day of days.keys())
    expect(indexAfter((changes += await run('changes', `day${day}`, '--chunks')))).toEqual(wanted[day]);
});
