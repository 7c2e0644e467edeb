import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createReadStream, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { WARCParser } from 'warcio';
import { report, routes, sortedLines } from '../download/archive/site.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';

test("a site's documents are collected and copied out, and its export is read by warcio and by --replay", async () => {
  const { origin, hits } = await serve(routes);
  const folder = tempFolder({ 'other.warc': 'precious' });
  const run = (...args: string[]) => dragline(folder, args);
  const live = await run('crawl', origin, '--download', 'pdf,XLSX', '-s', 'ARCHIVE=true', '-o', '-');
  expect(await run('export', '-o', 'crawl.warc.gz', '--files', 'out')).toMatchObject({ code: 0, stdout: '' });
  expect((await run('export', '-o', 'other.warc')).stderr).toContain('use -O');
  const listed = await run('query', 'SELECT filename, path FROM files ORDER BY 1', '--format', 'json');
  const files = JSON.parse(listed.stdout);
  expect(files).toMatchObject([{ filename: 'report.pdf' }, { filename: 'sheet.xlsx' }]);
  expect(readFileSync(join(folder, 'out', files[0].path)).equals(report)).toBe(true);

  const bodies = new Map<string, Buffer>();
  const types = new Set<string>();
  for await (const record of new WARCParser(createReadStream(join(folder, 'crawl.warc.gz')))) {
    types.add(record.warcType!);
    const body = Buffer.from(await record.readFully(true));
    if (record.warcType === 'response') bodies.set(record.warcTargetURI!.slice(origin.length), body);
    if (record.warcTargetURI?.endsWith('report.pdf') && record.warcType === 'response')
      expect(record.warcPayloadDigest).toBe(`sha256:${createHash('sha256').update(report).digest('hex')}`);
  }
  expect([...types]).toEqual(['warcinfo', 'request', 'response']);
  expect(new Set(bodies.keys())).toEqual(new Set(hits));
  expect([String(bodies.get('/zipped')), bodies.get('/report.pdf')!.equals(report)]).toEqual([page('Zipped'), true]);

  hits.length = 0;
  const elsewhere = tempFolder();
  const replayed = await dragline(elsewhere, [
    'crawl',
    origin,
    '--download',
    'pdf',
    '--replay',
    folder + '/crawl.warc.gz',
    '-o',
    '-',
  ]);
  expect([sortedLines(replayed.stdout), hits]).toEqual([sortedLines(live.stdout), []]);
  expect(readFileSync(join(elsewhere, '.dragline', files[0].path)).equals(report)).toBe(true);
});

test("wget's WARC replays to the rows of a live crawl", async () => {
  const { origin, hits } = await serve(routes);
  const cwd = tempFolder();
  // It exits with 8 for the broken link.
  await promisify(execFile)('wget', ['-qr', '--no-proxy', '--warc-file=saved', origin], { cwd }).catch(() => {});
  const live = await dragline(cwd, ['crawl', origin, '-o', '-']);
  hits.length = 0;
  const replayed = await dragline(cwd, ['crawl', origin, '--replay', 'saved.warc.gz', '-o', '-']);
  expect([sortedLines(replayed.stdout), hits]).toEqual([sortedLines(live.stdout), []]);
  expect([sortedLines(live.stdout).length, replayed.stderr.includes('damaged')]).toEqual([4, false]);
});
