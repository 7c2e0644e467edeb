// Scores nextPage(), records() and product(), and times them beside content(): node bench/auto/score.mjs FOLDER
// The folder has score.py, and SET/tuning.jsonl.xz for each set. It needs xz and Python.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { responseOf } from '../content/pages.mjs';

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Give the folder of the labelled sets.');

const SETS = {
  pagination: (response) => ({ next: response.nextPage() }),
  lists: (response) => ({ links: response.records().flatMap(({ url }) => url ?? []) }),
  products: (response) => response.product() ?? {},
};

/** A third of the sites, by the name that they have in every country. */
function isKeptAside({ url }) {
  const labels = new URL(url).hostname.split('.').slice(0, -1);
  if (labels.length > 1 && /^(?:com?|org|net|gov|ac|edu)$/.test(labels.at(-1))) labels.pop();
  return hash('sha256', labels.at(-1), 'buffer')[0] % 3 === 0;
}

/** The least of three passes, each with parsing. */
function cpuMs(rows, call) {
  const pass = () => {
    const start = process.cpuUsage();
    for (const { url, html } of rows) call(responseOf(url, html));
    const { user, system } = process.cpuUsage(start);
    return (user + system) / 1000 / rows.length;
  };
  return Number(Math.min(pass(), pass(), pass()).toFixed(1));
}

const scratch = mkdtempSync(join(tmpdir(), 'dragline-auto-'));
function saved(name, rows) {
  writeFileSync(join(scratch, name), rows.map((row) => JSON.stringify(row)).join('\n'));
  return join(scratch, name);
}

for (const [set, answer] of Object.entries(SETS)) {
  const text = execFileSync('xz', ['-dc', join(folder, set, 'tuning.jsonl.xz')], {
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  });
  const rows = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const answers = saved(
    'answers',
    rows.map(({ id, url, html }) => ({ id, ...answer(responseOf(url, html)) })),
  );
  for (const part of ['tuning', 'kept aside']) {
    const truth = saved(
      'truth',
      rows.filter((row) => isKeptAside(row) === (part === 'kept aside')),
    );
    console.log(
      part,
      execFileSync('python3', [join(folder, 'score.py'), set, truth, answers], { encoding: 'utf8' }).trim(),
    );
  }
  const some = rows.filter((_, at) => at % 8 === 0);
  const tenfold = some.map(({ url, html }) => ({
    url,
    html: html.replace(/(?<=<body[^>]*>).*(?=<\/body>)/is, (body) => body.repeat(10)),
  }));
  console.log('CPU ms a page', {
    [set]: cpuMs(rows, answer),
    content: cpuMs(rows, (response) => response.content()),
    'times as much at ten times the size': Number((cpuMs(tenfold, answer) / cpuMs(some, answer)).toFixed(1)),
  });
}
rmSync(scratch, { recursive: true });
