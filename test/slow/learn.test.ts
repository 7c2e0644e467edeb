import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { openLampShop } from '../support/lamp-shop.ts';

test('learned spiders pass the type checker, the linter and their own tests, also once repaired', async () => {
  const { origin, state, learn } = await openLampShop();
  const cwd = tempFolder({
    'package.json': '{"type":"module"}',
    'tsconfig.json': readFileSync('templates/project/_tsconfig.json'),
    '.oxlintrc.json': readFileSync('.oxlintrc.json'),
    '.oxfmtrc.json': readFileSync('.oxfmtrc.json'),
  });
  const command = async (...args: string[]) => expect(await dragline(cwd, args)).toMatchObject({ code: 0 });
  await command(...learn);
  await command('crawl', 'lamps');
  await command('learn', 'one-lamp', `${origin}/lamp/11`, "name=Devil's lamp", 'url=/img/11.jpg');
  state.design = 'new';
  await command('repair', 'lamps', '--write');

  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(resolve('.'), join(cwd, 'node_modules/dragline'));
  for (const name of ['vitest', '@types']) symlinkSync(resolve('node_modules', name), join(cwd, 'node_modules', name));
  const tools = [
    ['tsc'],
    ['oxlint', '--deny-warnings', 'spiders', 'test'],
    ['oxfmt', '--check', 'spiders', 'test'],
    ['vitest', 'run', '--maxWorkers=1'],
  ];
  for (const [name, ...args] of tools) {
    const { status, stdout, stderr } = spawnSync(resolve('node_modules/.bin', name!), args, { cwd, encoding: 'utf8' });
    expect(status, stdout + stderr).toBe(0);
  }
}, 120_000);
