// Parses the Markdown of each page of a manual back with markdown-it, and counts the code blocks and tables that return:
// node bench/content/round-trip.mjs FOLDER...
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { Selection } from '../../dist/lib/index.js';
import { responseOf } from './pages.mjs';

const parser = new MarkdownIt({ html: true });
const stringOf = (selection) => selection.xpath('string()').get();
const codeIn = (root) =>
  [...root.css('pre')].map((pre) => stringOf(pre).replace(/\n$/, '')).filter((code) => code.trim());

/** Each table's cells in order, without spaces. Repeats are left out, as a cell that spans is written at each place. */
function tablesIn(root) {
  // A power comes back raised or after a sign, and a footnote's mark in brackets.
  const textOf = (cell) =>
    stringOf(cell)
      .normalize('NFKC')
      .replaceAll('−', '-')
      .replace(/[\s¶^_()[\]]/g, '');
  const cellsOf = (table) => [...table.xpath('(tr|*/tr)/*')].map(textOf);
  return [...root.css('table')].map((table) => [...new Set(cellsOf(table))].filter(Boolean).join('\t')).filter(Boolean);
}

for (const folder of process.argv.slice(2)) {
  const counts = {};
  for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((each) =>
    each.endsWith('.html'),
  )) {
    const html = readFileSync(join(folder, name), 'utf8');
    const response = responseOf(`https://example.com/${name}`, html);
    const source = Selection.parse(html, 'html5');
    // Sphinx marks its content, and DocBook its navigation.
    const marked = source.css('[role=main]');
    const main = marked.length > 0 ? marked : source.css('body > div:not(.navheader):not(.navfooter)');
    const views = {
      'whole page': [source, response.toMarkdown()],
      'main content': [main, response.content().markdown],
    };
    for (const [view, [root, markdown]] of Object.entries(views)) {
      const back = Selection.parse(parser.render(markdown ?? ''), 'html5');
      for (const [kind, find] of Object.entries({ code: codeIn, tables: tablesIn })) {
        const returned = new Set(find(back));
        const count = (counts[`${view}: ${kind}`] ??= { returned: 0, of: 0 });
        for (const item of find(root)) {
          count.of++;
          if (returned.has(item)) count.returned++;
          else if (process.env.VERBOSE) console.log(view, kind, name, JSON.stringify(item.slice(0, 80)));
        }
      }
    }
  }
  console.log(folder);
  console.table(counts);
}
