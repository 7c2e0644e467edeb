// Scores `content()` against labelled pages: node bench/content/score.mjs PAGES.jsonl
import { readPages, responseOf } from './pages.mjs';

const wordsOf = (text) =>
  String(text ?? '')
    .toLowerCase()
    .match(/[\p{L}\p{N}_]+/gu) ?? [];

/** The F1 of two bags of words. */
function f1(wanted, found) {
  const [a, b] = [wordsOf(wanted), wordsOf(found)];
  const left = new Map();
  for (const word of a) left.set(word, (left.get(word) ?? 0) + 1);
  const shared = b.filter((word) => left.set(word, (left.get(word) ?? 0) - 1).get(word) >= 0).length;
  return a.length + b.length === 0 ? 1 : (2 * shared) / (a.length + b.length);
}

const scores = {};
for await (const page of readPages(process.argv[2])) {
  const content = responseOf(page.url, page.html).content();
  const add = (name, score) => ((scores[name] ??= {})[page.half] ??= []).push(score);
  for (const name of ['text', `text: ${page.kind}`]) add(name, f1(page.text, content.text));
  for (const field of ['title', 'author']) if (page[field]) add(field, f1(page[field], content[field]));
  if (/^\d{4}-\d\d-\d\d/.test(page.published))
    add('published', Number(page.published.slice(0, 10) === content.published?.slice(0, 10)));
}

const mean = (list = []) =>
  `${(list.reduce((sum, score) => sum + score, 0) / list.length).toFixed(3)} of ${list.length}`;
const names = Object.keys(scores).sort();
console.table(
  Object.fromEntries(
    names.map((name) => [name, { tuning: mean(scores[name].tuning), 'held out': mean(scores[name]['held out']) }]),
  ),
);
