// Runs every case on a spread of each manual's pages, here and in Scrapy, and exits with 1 if they disagree.
// Options: --pages 40, the number from each manual.
import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { LinkExtractor, Response } from '../../dist/lib/index.js';
import { EXTRACTORS, NAMESPACES, QUERIES } from './cases.mjs';

const POSTGRESQL = '/usr/share/doc/postgresql-doc-15/html';
const PYTHON = '/usr/share/doc/python3.11/html';
const APACHE = '/usr/share/doc/apache2-doc/manual';
const count = Number(parseArgs({ options: { pages: { type: 'string', default: '40' } } }).values.pages);

function pagesIn(folder, extension, type) {
  const names = readdirSync(folder, { recursive: true })
    .map(String)
    .filter((name) => name.endsWith(extension));
  return names.sort().map((name) => ({ file: join(folder, name), url: `http://manual.example/${name}`, type }));
}

function spread(pages) {
  return pages.filter((_, i) => Math.floor((i * count) / pages.length) > Math.floor(((i - 1) * count) / pages.length));
}

async function* askScrapy(work) {
  const script = fileURLToPath(new URL('reference.py', import.meta.url));
  const python = spawn(join(process.env.DRAGLINE_TOOLS, 'scrapy/bin/python'), [script], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  python.stdin.end(JSON.stringify(work));
  for await (const line of createInterface(python.stdout)) yield JSON.parse(line);
}

function respond({ file, url, type }) {
  return new Response({ url }, { headers: { 'content-type': `text/${type}` }, body: readFileSync(file) });
}

function answer(response, chain) {
  const result = chain.reduce((selection, [method, ...args]) => selection[method](...args), response.selector);
  return Array.isArray(result) ? result : result.getAll();
}

/** The deliberate differences: a link is http or https, and is spelt as browsers spell it. */
function asOurs(links, { unique = true }) {
  const seen = new Set();
  return links
    .filter(([url]) => /^https?:/.test(url) && URL.canParse(url))
    .map(([url, ...rest]) => [new URL(url).href, ...rest])
    .filter(([url]) => !unique || (!seen.has(url) && seen.add(url)));
}

/** Scrapy's canonical form unescapes more characters, such as brackets. */
function unescaped(links) {
  return links.map(([url, ...rest]) => [unescape(url.replaceAll('+', ' ')), ...rest]);
}

/** In an element's markup, lxml leaves angle brackets in a URL unescaped. */
function asLxmlWrites(markup) {
  return markup.replace(/ href="[^"]*"/g, (attribute) => attribute.replaceAll('&lt;', '<').replaceAll('&gt;', '>'));
}

const tallies = new Map();

function check(label, page, ours, theirs) {
  if (!tallies.has(label)) tallies.set(label, { runs: 0, values: 0, differences: [] });
  const tally = tallies.get(label);
  tally.runs++;
  tally.values += theirs.length;
  if (isDeepStrictEqual(ours, theirs)) return;
  const at = [...ours, undefined].findIndex((value, i) => !isDeepStrictEqual(value, theirs[i]));
  const [a, b] = [ours[at], theirs[at]].map((value) => JSON.stringify(value) ?? 'nothing');
  const from = Math.max(0, a.split('').findIndex((unit, i) => unit !== b[i]) - 60);
  tally.differences.push(
    `${page.file}, value ${at}\n    ours   ${a.slice(from, from + 160)}\n    theirs ${b.slice(from, from + 160)}`,
  );
}

async function compareAnswers() {
  const pages = [
    ...[POSTGRESQL, PYTHON, APACHE].flatMap((folder) => spread(pagesIn(folder, '.html', 'html'))),
    ...spread(pagesIn(POSTGRESQL, '.html', 'xml')),
    ...[POSTGRESQL, APACHE].flatMap((folder) => pagesIn(folder, '.svg', 'xml')),
  ];
  let done = 0;
  for await (const { answers, extracted } of askScrapy({
    pages,
    queries: QUERIES,
    extractors: EXTRACTORS,
    namespaces: NAMESPACES,
  })) {
    const page = pages[done++];
    const response = respond(page);
    // Links come first, so that the plain extractors run with no tree.
    for (const [i, theirs] of extracted.entries()) {
      const ours = new LinkExtractor(EXTRACTORS[i])
        .extractLinks(response)
        .map(({ url, text, nofollow }) => [url, text, nofollow]);
      const sides = [ours, asOurs(theirs, EXTRACTORS[i])];
      check(
        `links ${JSON.stringify(EXTRACTORS[i])}`,
        page,
        ...(EXTRACTORS[i].canonicalize ? sides.map(unescaped) : sides),
      );
    }
    for (const [prefix, uri] of Object.entries(NAMESPACES)) response.selector.registerNamespace(prefix, uri);
    for (const [i, chain] of QUERIES[page.type].entries()) {
      check(
        `${page.type} ${JSON.stringify(chain)}`,
        page,
        answer(response, chain).map(asLxmlWrites),
        answers[i].map(asLxmlWrites),
      );
    }
  }
  if (done < pages.length) throw new Error(`Scrapy stopped at ${pages[done].file}.`);
  const total = (measure) => [...tallies.values()].reduce((sum, tally) => sum + measure(tally), 0);
  for (const [label, { runs, values, differences }] of tallies) {
    if (differences.length > 0)
      console.log(`${label} differs on ${differences.length} of ${runs} pages:\n  ${differences[0]}`);
    else if (values === 0) console.log(`${label} matches nothing on either side.`);
  }
  const differing = total(({ differences }) => differences.length);
  console.log(
    `${tallies.size - EXTRACTORS.length} queries and ${EXTRACTORS.length} extractors on ${pages.length} documents:`,
    `${differing} of ${total(({ runs }) => runs)} results differ (${total(({ values }) => values)} values).`,
  );
  return differing;
}

async function compareSpeed() {
  const query = '//div[@class="body"]//a/@href';
  const timed = pagesIn(join(PYTHON, 'library'), '.html', 'html').slice(0, 150);
  const cpu = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
  const ours = { parse: 0, query: 0, matches: 0 };
  for (const page of timed) {
    const response = respond(page);
    if (!response.text) throw new Error(`${page.file} is empty.`);
    const start = cpu();
    const { selector } = response;
    const parsed = cpu();
    ours.matches += selector.xpath(query).getAll().length;
    ours.parse += parsed - start;
    ours.query += cpu() - parsed;
  }
  console.log(`CPU seconds for ${query} on ${timed.length} pages:`);
  const row = ({ parse, query, matches }) => ({ parse: +parse.toFixed(2), query: +query.toFixed(2), matches });
  for await (const theirs of askScrapy({ timed, query })) console.table({ Dragline: row(ours), parsel: row(theirs) });
}

// Timing comes first, while the code is as cold as it is at the start of a crawl.
await compareSpeed();
process.exitCode = (await compareAnswers()) > 0 ? 1 : 0;
