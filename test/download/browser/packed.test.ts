import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withoutCoreDumps } from '../../../lib/download/browser/chromium/packed.ts';
import { tempFolder } from '../../support/folder.ts';

test('the packed browser can dump no core, and keeps its arguments and the pipe that drives it', () => {
  const path = join(tempFolder({ 'a browser': '#!/bin/sh\nulimit -H -c\necho "$1" >&3\n' }), 'a browser');
  chmodSync(path, 0o755);
  const printed = execFileSync('/bin/sh', ['-c', '"$0" "MAP *  ~NOTFOUND" 3>&1', withoutCoreDumps(path)], { env: {} });
  expect(printed.toString()).toBe('0\nMAP *  ~NOTFOUND\n');
});
