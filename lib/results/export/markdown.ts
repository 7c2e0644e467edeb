import { dirname } from 'node:path';
import { groupBy } from '../../base/collections.ts';
import { escapeText, linkTo } from '../../content/text/inline.ts';
import { oneLine } from '../../content/text/walk.ts';
import type { StoredDocument } from '../../model/document.ts';
import { escapeUnit } from '../files/json-line.ts';
import { Copies, type Print } from '../tables/copies.ts';
import { markdownPaths } from './markdown-names.ts';
import type { OwnFiles } from './own-files.ts';

type Entry = Pick<StoredDocument, 'url' | 'title' | 'description'> & { readonly path: string };

const FRONT_MATTER = ['url', 'title', 'author', 'published', 'language', 'description', 'canonical'] as const;
/** JSON leaves these as they are, and YAML refuses them or takes them for line breaks. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** A JSON string is a YAML string too, whatever it holds. */
const quoted = (text: string): string => JSON.stringify(text).replace(UNPRINTABLE, escapeUnit);

function fileText(document: StoredDocument): string {
  const fields = FRONT_MATTER.flatMap((name) => (document[name] ? `${name}: ${quoted(document[name])}\n` : []));
  return `---\n${fields.join('')}---\n${document.markdown ? `\n${document.markdown}\n` : ''}`;
}

const inline = (text: string): string => escapeText(oneLine(text));

/** The index that llmstxt.org describes: the site's name and summary, then its pages, in a section for each folder. */
function llmsText(entries: readonly Entry[]): string {
  const depthOf = ({ path }: Entry): number => 2 * path.split('/').length - Number(/(?:^|\/)index\.md$/.test(path));
  const sorted = entries.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  const home = sorted.reduce((best, entry) => (depthOf(entry) < depthOf(best) ? entry : best));
  const sections = Array.from(
    groupBy([home, ...sorted.filter((entry) => entry !== home)], ({ path }) => dirname(path)),
    ([folder, pages]) => {
      const lines = pages.map(
        ({ url, path, title, description }) =>
          `- ${linkTo(inline(title ?? url), path)}${description ? `: ${inline(description)}` : ''}`,
      );
      return `## ${folder === '.' ? 'Pages' : inline(folder)}\n\n${lines.join('\n')}`;
    },
  );
  const summary = home.description ? [`> ${inline(home.description)}`] : [];
  return `${[`# ${inline(home.title ?? new URL(home.url).host)}`, ...summary, ...sections].join('\n\n')}\n`;
}

/** Writes a file for each document that is no copy, and `llms.txt`. Gives the number of pages. `read` is called twice. */
export async function writeMarkdown(files: OwnFiles, read: () => AsyncIterable<StoredDocument[]>): Promise<number> {
  const [copies, prints] = [new Copies(), [] as Print[]];
  for await (const documents of read())
    for (const { url, content_hash } of documents) prints.push({ url, content_hash });
  for (const print of prints) copies.add(print);
  const paths = markdownPaths(prints.filter((print) => !copies.has(print)).map(({ url }) => url));
  const entries: Entry[] = [];
  for await (const documents of read()) {
    for (const document of documents) {
      const { url, title, description } = document;
      // A crawl that is still running may have stored more since the first reading.
      const path = paths.get(url);
      if (path === undefined || copies.has(document)) continue;
      paths.delete(url);
      files.write(path, fileText(document));
      entries.push({ url, path, title, description });
    }
  }
  if (entries.length > 0) files.write('llms.txt', llmsText(entries));
  return entries.length;
}
