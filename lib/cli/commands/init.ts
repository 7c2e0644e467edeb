import { spawnSync } from 'node:child_process';
import { scaffold, stackNameOf } from '../../project/scaffold.ts';
import { defineCommand } from '../input/command.ts';
import { Failed } from '../output/explain.ts';
import { note } from '../output/terminal.ts';
import { shellWord } from '../output/wording.ts';

export default defineCommand({
  summary: 'Make a project with a spider, its test and a CDK app',
  positionals: ['[FOLDER]'],
  options: { 'skip-install': { type: 'boolean', help: 'Write the files, but do not run npm install.' } },
  examples: ['dragline init my-crawler'],
  async run({ 'skip-install': skipInstall }, [folder = '.']) {
    note(`Wrote ${scaffold(folder).join(', ')}.`);
    if (!skipInstall && spawnSync('npm install', { cwd: folder, shell: true, stdio: ['ignore', 2, 2] }).status !== 0) {
      throw new Failed(`npm install failed. The project is written: mend the cause and run it again in ${folder}.`);
    }
    const steps = [
      ...(folder === '.' ? [] : [`cd ${shellWord(folder)}`]),
      ...(skipInstall ? ['npm install'] : []),
      'npm test',
      'npx dragline crawl headings -a start=https://your.site/',
      'npx dragline query "SELECT * FROM headings LIMIT 10"',
      `npx cdk deploy ${stackNameOf(folder)}`,
    ];
    note(`Next:\n${steps.map((step) => `  ${step}`).join('\n')}`);
  },
});
