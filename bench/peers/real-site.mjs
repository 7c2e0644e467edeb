// Makes one site of pages that were saved from many.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

const LINK =
  /(<(?:a|area|i?frame)\s(?:"[^"]*"|'[^']*'|[^"'>])*?(?<![\w:.-])(?:href|src)\s*=\s*)(?:"([^"]*)"|'([^']*)'|([^\s>]+))/gi;
/** Only some crawlers obey these, so each would find other pages. */
const DETOUR = /<base\s[^>]*>|<meta\s[^>]*http-equiv\s*=\s*["']?refresh[^>]*>/gi;

/** The pages of a `.jsonl` or `.jsonl.xz` file with `url` and `html`, or of a folder of such files and `.html` files. */
function* pagesAt(path) {
  if (statSync(path).isDirectory()) {
    for (const name of readdirSync(path).toSorted()) yield* pagesAt(join(path, name));
  } else if (/\.html?$/.test(path)) yield { html: readFileSync(path, 'utf8') };
  else if (/\.jsonl(?:\.xz)?$/.test(path)) {
    const lines = path.endsWith('.xz')
      ? execFileSync('xz', ['-dc', path], { maxBuffer: Infinity })
      : readFileSync(path);
    for (const line of lines.toString().split('\n')) if (line) yield JSON.parse(line);
  }
}

const hostOf = (url) => url?.hostname.replace(/^www\./, '');

/** Each link within a page's own site leads to one of the saved pages, and the front page lists them all. */
export function writeRealSite(folder, path) {
  // Dragline fails a page that is a test for bots, where its peers store it.
  const { isChallenge } = createRequire(import.meta.url)('../../dist/lib/content/challenge.js');
  const pages = [...pagesAt(path)].filter(({ html }) => !isChallenge({}, Buffer.from(html)));
  if (pages.length === 0) throw new Error(`${path} holds no .html, .jsonl or .jsonl.xz file.`);
  const write = (name, html) => writeFileSync(join(folder, `${name}.html.gz`), gzipSync(html));
  for (const [n, { url, html }] of pages.entries()) {
    const home = URL.parse(url) ?? new URL('https://saved.test/');
    const relink = (whole, start, ...spellings) => {
      const href = spellings.slice(0, 3).join('');
      const target = URL.parse(href, home);
      if (href.startsWith('#') || hostOf(target) !== hostOf(home)) return whole;
      const to = hash('sha1', target.pathname + target.search, 'buffer').readUInt32BE() % pages.length;
      const quote = whole[start.length] === "'" ? "'" : '"';
      return `${start}${quote}/${to}.html${quote}`;
    };
    write(n, html.replace(DETOUR, '').replace(LINK, relink));
  }
  write('index', pages.map((_, n) => `<a href="/${n}.html">Page</a>`).join(''));
}
