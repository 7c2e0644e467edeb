import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { tempFolder } from '../support/folder.ts';

test("the README's demo prints a row for each page of the bundled site", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, [resolve('examples/demo/run.mjs')], {
    cwd: tempFolder(),
  });
  expect(stdout.match(/\w+(?=\.html)/g)).toEqual(['funnel', 'index', 'orb', 'sheet', 'silk']);
  expect(stdout).toContain('A field guide to webs');
});
