import { counted } from '../../base/counted.ts';
import type { Format } from './format.ts';
import { writeEach } from './formats.ts';
import { PAGE_END, pageStart, rowMarkup, ROWS_END, rowsStart } from './page.ts';
import { escapeMarkup } from './text.ts';

/** A table for each item type. */
export const html: Format = {
  async write(results, sink) {
    const title = results.title ?? `Crawl ${results.crawl.id}`;
    await sink.write(`${pageStart(title)}<h1>${escapeMarkup(title)}</h1>\n`);
    let total = 0;
    for (const table of results.tables) {
      await sink.write(`<section>\n<h2>${table.name}</h2>\n${rowsStart(table.columns)}`);
      const count = await writeEach(results, sink, (row) => rowMarkup(table.columns, row), [table]);
      await sink.write(`${ROWS_END}<p class="dim">${counted(count, 'row')}</p>\n</section>\n`);
      total += count;
    }
    await sink.write(PAGE_END);
    return total;
  },
};
