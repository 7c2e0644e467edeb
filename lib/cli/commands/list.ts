import { defineCommand } from '../command.ts';
import { jsonOption } from '../options.ts';
import { note, print } from '../terminal.ts';

export default defineCommand({
  summary: "List the project's spiders",
  description: "A name a line. The JSON also has each one's file, tables and arguments.",
  options: jsonOption,
  examples: ['dragline list'],
  async run({ json }) {
    const [{ loadSpiders }, { SPIDERS_FOLDER }] = await Promise.all([
      import('../../project/project.ts'),
      import('../target.ts'),
    ]);
    const spiders = loadSpiders(SPIDERS_FOLDER)
      .map(({ file, spider: { name, items, args = {} } }) => ({
        name,
        file,
        tables: items.map(({ table }) => table),
        args: Object.keys(args),
      }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
    if (json) return print(JSON.stringify(spiders, null, 2));
    if (spiders.length > 0) return print(spiders.map(({ name }) => name).join('\n'));
    note(
      `There are no spiders in ${SPIDERS_FOLDER}/ here. Make one with "dragline genspider", or a project with "dragline init".`,
    );
  },
});
