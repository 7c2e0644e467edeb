import { withInterrupts } from '../crawl/interrupts.ts';
import { defineCommand } from '../input/command.ts';
import { settingOption } from '../input/options.ts';

export default defineCommand({
  summary: 'Serve the Model Context Protocol on stdio, for an assistant',
  description:
    'Its tools read pages, learn spiders, crawl and query in the project FOLDER, or the current one. ' +
    'They reach no private address that PRIVATE_HOSTS does not list, and a crawl has at most 1,000 pages, or CLOSESPIDER_PAGECOUNT.',
  positionals: ['[FOLDER]'],
  options: settingOption,
  examples: ['dragline mcp', `dragline mcp shop -s 'PRIVATE_HOSTS=["localhost:3000"]' -s CLOSESPIDER_PAGECOUNT=5000`],
  async run({ set }, [folder = '.']) {
    process.chdir(folder);
    const { serve } = await import('../mcp/server.ts');
    await withInterrupts(({ signal }) => serve(set, signal));
  },
});
