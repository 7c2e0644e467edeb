import { existsSync } from 'node:fs';
import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { defineCommand } from '../input/command.ts';
import { settingOption, spiderInputOptions } from '../input/options.ts';
import { checkSpiderName } from '../input/spider-name.ts';
import { formatTable } from '../output/table.ts';
import { note, print } from '../output/terminal.ts';

const CELL_LENGTH = 40;

function cell(value: unknown): string {
  if (Array.isArray(value)) return cell(value.map(cell).join(', '));
  const text = value instanceof Date ? value.toISOString() : String((value ?? '') as string | number);
  return text.length > CELL_LENGTH ? `${text.slice(0, CELL_LENGTH - 1)}…` : text || '-';
}

export default defineCommand({
  summary: 'Write a spider and its test from values that a page shows',
  description:
    'Repeat a field to make it a list. For more example pages, give each URL followed by its values. ' +
    'For a link or an image, give its URL as the value.',
  positionals: ['<NAME>', '<URL>', '[field=value...]'],
  options: {
    from: {
      type: 'string',
      value: 'LISTING',
      help: 'The URL of a page that lists such pages. The spider starts there.',
    },
    ...settingOption,
    render: spiderInputOptions.render,
  },
  examples: [
    'dragline learn lamps https://shop.example/lamp/4 name="Oak lamp" price=24.50 --from https://shop.example/lamps',
  ],
  async run({ from, set }, [name = '', ...words]) {
    checkSpiderName(name);
    const [spiderFile, testFile] = [`spiders/${name}.ts`, `test/${name}.test.ts`];
    const taken = [spiderFile, testFile].find((file) => existsSync(file));
    if (taken) throw new UsageError(`${taken} already exists. Remove it, or choose another name.`);
    const [{ readExamples }, { learnSpider, writeSpider }, { withVisit }] = await Promise.all([
      import('../learn/examples.ts'),
      import('../learn/learn-spider.ts'),
      import('../pages/visit.ts'),
    ]);
    const examples = readExamples(words);
    const learned = await withVisit({ set }, (visit) => learnSpider(visit, name, examples, from));
    writeSpider(learned, spiderFile, testFile);
    const { columns, rows, key, listing } = learned;
    const table = rows.map((row) => [row[key] as string, ...columns.map((column) => cell(row[column.name]))]);
    await print(formatTable([[key, ...columns.map((column) => column.name)], ...table]));
    note(`\n${formatTable(columns.map((column) => [column.name, column.query]))}\n`, 'dim');
    if (listing) {
      const next = listing.response.nextPage();
      note(
        `The listing leads to ${counted(listing.links.length, 'such page')}, and ${next ? `goes on at ${next}` : 'has no next page'}.`,
      );
    } else note('The spider visits only these pages. With --from LISTING it finds the others.');
    note(`Wrote ${spiderFile} and ${testFile}. Next: dragline crawl ${name} -O ${name}.csv`);
  },
});
