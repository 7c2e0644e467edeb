import { readFileSync } from 'node:fs';
import { createRequire, syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { replaceFile, replaceFileSync } from '../../../lib/base/durable.ts';
import { tempFolder } from '../../support/folder.ts';

const fs = createRequire(import.meta.url)('node:fs');

/** Has the next two renames fail, as they do on Windows while the file is open. */
function hold(platform: string): void {
  const refuse = () => {
    throw Object.assign(new Error('operation not permitted'), { code: 'EPERM' });
  };
  const spies = [vi.spyOn(fs, 'renameSync'), vi.spyOn(fs.promises, 'rename')];
  for (const spy of spies) spy.mockImplementationOnce(refuse).mockImplementationOnce(refuse);
  const own = process.platform;
  Object.defineProperty(process, 'platform', { value: platform });
  syncBuiltinESMExports();
  onTestFinished(() => {
    Object.defineProperty(process, 'platform', { value: own });
    for (const spy of spies) spy.mockRestore();
    syncBuiltinESMExports();
  });
}

test.each([replaceFile, replaceFileSync])('on Windows a file is replaced once it is let go (%#)', async (replace) => {
  const folder = tempFolder({ old: 'old', new: 'new' });
  hold('win32');
  await Promise.resolve(replace(join(folder, 'new'), join(folder, 'old')));
  expect(readFileSync(join(folder, 'old'), 'utf8')).toBe('new');
});

test('elsewhere the refusal is final', async () => {
  const folder = tempFolder({ old: 'old', new: 'new' });
  hold('linux');
  await expect(replaceFile(join(folder, 'new'), join(folder, 'old'))).rejects.toMatchObject({ code: 'EPERM' });
});
