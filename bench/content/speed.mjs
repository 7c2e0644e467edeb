// The CPU time of `content()` beside Readability's, and at ten times the size: node bench/content/speed.mjs PAGES.jsonl
// `npm run bench` installs Readability and linkedom.
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { GCProfiler } from 'node:v8';
import { readPages, responseOf } from './pages.mjs';

const peer = createRequire(`${process.env.DRAGLINE_TOOLS ?? `${homedir()}/.cache/dragline-tools`}/crawlee/`);
const EVERY = 12;

function cpuMs(work) {
  const start = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

/** All the memory that some work takes from the heap, which its peak cannot exceed. */
function allocated(work) {
  const profiler = new GCProfiler();
  profiler.start();
  const start = process.memoryUsage().heapUsed;
  work();
  const grown = process.memoryUsage().heapUsed - start;
  const used = ({ heapStatistics }) => heapStatistics.usedHeapSize;
  return profiler.stop().statistics.reduce((sum, { beforeGC, afterGC }) => sum + used(beforeGC) - used(afterGC), grown);
}

async function besideReadability(file) {
  const pages = [];
  let seen = 0;
  for await (const page of readPages(file)) if (seen++ % EVERY === 0) pages.push(page);
  const downloads = pages.map(({ url, html }) => ({ url, body: Buffer.from(html) }));
  // The first pass pays for compiling both.
  for (const name of ['first pass', 'second pass']) pass(name, downloads);
}

function pass(name, pages) {
  const [{ Readability }, { parseHTML }] = [peer('@mozilla/readability'), peer('linkedom')];
  let [ours, theirs] = [0, 0];
  // In turns of ten pages, so that both meet the same load and each pays for most of its own garbage.
  for (let at = 0; at < pages.length; at += 10) {
    const turn = pages.slice(at, at + 10);
    ours += cpuMs(() => turn.forEach(({ url, body }) => responseOf(url, body).content()));
    theirs += cpuMs(() => turn.forEach(({ body }) => new Readability(parseHTML(body.toString()).document).parse()));
  }
  const each = (ms) => (ms / pages.length).toFixed(1);
  console.log(
    `${name}, ${pages.length} pages: ${each(ours)} ms a page, Readability ${each(theirs)}, ratio ${(ours / theirs).toFixed(2)}`,
  );
}

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n)).join('');
const sentence = (n) => `Sentence ${n} tells how a spider builds its web, and why it builds a new one every night.`;
const SHAPES = {
  size: (scale) =>
    times(500 * scale, (n) => `<section><h2>Part ${n}</h2><p>${sentence(n)} <a href=/${n}>More</a></section>`),
  depth: (scale) => times(10, () => times(450 * scale, (n) => `<div>${sentence(n)}`) + '</div>'.repeat(450 * scale)),
  'list depth': (scale) =>
    times(10, () => times(200 * scale, (n) => `<ul><li>${sentence(n)}`) + '</ul>'.repeat(200 * scale)),
  'table width': (scale) =>
    `<table><tr>${'<th>a'.repeat(300 * scale)}${times(10, () => `<tr>${times(300 * scale, (n) => `<td>${n}`)}`)}</table>`,
  paragraph: (scale) => `<p>${times(1000 * scale, (n) => `<b>${n}</b> ${sentence(n)}<br>`)}`,
};

function growth() {
  for (const [name, make] of Object.entries(SHAPES)) {
    const [small, large] = [1, 10].map((scale) => {
      const html = make(scale);
      const run = () => responseOf('https://example.com/', html).chunks();
      return { ms: Math.min(...[1, 2, 3].map(() => cpuMs(run))), bytes: allocated(run) };
    });
    const ratio = (field) => (large[field] / small[field]).toFixed(1);
    console.log(`${name}: ${small.ms.toFixed(0)} ms. At ten times: time ${ratio('ms')}, memory ${ratio('bytes')}`);
  }
}

if (process.argv[2]) await besideReadability(process.argv[2]);
growth();
