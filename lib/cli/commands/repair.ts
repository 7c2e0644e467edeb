import { defineCommand } from '../input/command.ts';
import { spiderInputOptions } from '../input/options.ts';

export default defineCommand({
  summary: "Find new selectors for a spider's broken fields, from the values that they last gave",
  description:
    'It downloads some pages of the current rows again, and looks for their old values. A broken field that --write cannot mend exits with 1.',
  positionals: ['<SPIDER>'],
  options: {
    write: { type: 'boolean', help: "Edit the spider's file, where a selector stands as a literal." },
    ...spiderInputOptions,
    stack: { type: 'string', value: 'NAME', help: 'Take the current rows from this deployed stack.' },
  },
  examples: ['dragline repair lamps', 'dragline repair lamps --write'],
  run: async (options, [spider = '']) => (await import('../repair/repair-spider.ts')).repairSpider(spider, options),
});
