// Learns or repairs selectors on labelled pages, and scores what they give with the data's own score.py:
//   node bench/learn/predict.mjs FOLDER learn|redesigns tuning|aside|all [--misses]
// FOLDER has score.py and <set>/tuning.jsonl.xz. A third of the sites are kept aside, by a hash of their host.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { learnSelectors, repairSelectors, Response } from 'dragline';

const [folder, set, part, flag] = process.argv.slice(2);
const responseOf = ({ url, html }) =>
  new Response({ url }, { body: html, headers: { 'content-type': 'text/html; charset=utf-8' } });

function partOf(row) {
  const host = URL.parse((row.before ?? row.examples[0]).url)?.hostname.replace(/^www\./, '') ?? row.id;
  return createHash('sha256').update(host).digest()[0] % 3 === 0 ? 'aside' : 'tuning';
}

function extracted(id, page, selectors) {
  const values = responseOf(page).extract(selectors);
  for (const [name, wanted] of flag === '--misses' ? Object.entries(page.values) : []) {
    const [want, got] = [wanted, values[name]].map((value) => [value ?? []].flat());
    const at = Math.max(
      0,
      want.findIndex((text, index) => text !== got[index]),
    );
    const show = (texts) => `${texts.length} ${JSON.stringify(texts[at]?.slice(0, 60))}`;
    if (String(want) !== String(got)) console.log(id, name, String(selectors[name]), '|', show(want), '|', show(got));
  }
  return values;
}

const times = [];
function timed(act) {
  const start = process.cpuUsage();
  const result = act();
  const { user, system } = process.cpuUsage(start);
  times.push(Math.round((user + system) / 1000));
  return result;
}

const predict = {
  learn({ id, examples, tests }) {
    const selectors = timed(() =>
      learnSelectors(examples.map((page) => ({ response: responseOf(page), values: page.values }))),
    );
    return { id, tests: tests.map((page) => extracted(id, page, selectors)) };
  },
  redesigns({ id, samePage, before, after }) {
    const old = Object.entries(before.selectors).map(([name, css]) => [
      name,
      Array.isArray(before.values[name]) ? [css] : css,
    ]);
    const example = { response: responseOf(after), values: before.values, before: responseOf(before) };
    const selectors = timed(() => repairSelectors(Object.fromEntries(old), [example]));
    return { id, values: extracted(`${id}${samePage ? '' : ' (other page)'}`, after, selectors) };
  },
}[set];

const text = execFileSync('xz', ['-dc', join(folder, set, 'tuning.jsonl.xz')], {
  maxBuffer: 2 ** 29,
  encoding: 'utf8',
});
const rows = text
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line))
  .filter((row) => part === 'all' || partOf(row) === part);
const scratch = mkdtempSync(join(tmpdir(), 'learn-'));
try {
  const files = Object.entries({ rows, predictions: rows.map(predict) }).map(([name, lines]) => {
    writeFileSync(join(scratch, name), lines.map((line) => JSON.stringify(line)).join('\n'));
    return join(scratch, name);
  });
  execFileSync('python3', [join(folder, 'score.py'), set, ...files], { stdio: 'inherit' });
} finally {
  rmSync(scratch, { recursive: true });
}
times.sort((a, b) => a - b);
console.log(`CPU for a site, parsing included: median ${times[times.length >> 1]} ms, most ${times.at(-1)} ms`);
