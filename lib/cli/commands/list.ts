import { defineCommand } from '../input/command.ts';
import { jsonOption } from '../input/options.ts';
import { note, print } from '../output/terminal.ts';

export default defineCommand({
  summary: "List the project's spiders",
  description:
    "A name a line. The JSON also has each one's file, tables and arguments. " +
    'A file that cannot be loaded is reported, the rest are listed, and the exit code is 1.',
  options: jsonOption,
  examples: ['dragline list'],
  async run({ json }) {
    const [{ loadFolder }, { SPIDERS_FOLDER }] = await Promise.all([
      import('../../project/project.ts'),
      import('../input/target.ts'),
    ]);
    const { spiders: found, faults } = await loadFolder(SPIDERS_FOLDER);
    const spiders = found
      .map(({ file, spider: { name, items, args = {} } }) => ({
        name,
        file,
        tables: items.map(({ table }) => table),
        args: Object.keys(args),
      }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    if (json) await print(JSON.stringify(spiders, null, 2));
    else if (spiders.length > 0) await print(spiders.map(({ name }) => name).join('\n'));
    else if (faults.length === 0)
      note(
        `There are no spiders in ${SPIDERS_FOLDER}/ here. Make one with "dragline genspider", or a project with "dragline init".`,
      );
    for (const { message } of faults) note(message, 'red');
    return faults.length > 0 ? 1 : 0;
  },
});
