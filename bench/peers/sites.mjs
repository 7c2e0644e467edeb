import { buildSync } from 'esbuild';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeRealSite } from './real-site.mjs';

const MANUALS = {
  postgresql: '/usr/share/doc/postgresql-doc-15/html',
  python: '/usr/share/doc/python3.11/html',
  apache: '/usr/share/doc/apache2-doc/manual',
};
const COPIES = 17;
const TEXT = 'A spider lays the frame of its web first, and then works inwards in a spiral. '.repeat(20);

const APP = `
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';

function App() {
  const [page, setPage] = useState();
  useEffect(() => void fetch(location.pathname + '.json').then((answer) => answer.json()).then(setPage), []);
  if (!page) return <p>Loading…</p>;
  return <main><title>{page.title}</title><p>{page.text}</p>{page.links.map((to) => <a key={to} href={to}>More</a>)}</main>;
}
createRoot(document.getElementById('root')).render(<App />);`;

/** A tree of pages. Those of `/app/` are empty until a React app has fetched their data. */
function writeTree(folder, size, isShell) {
  const pathOf = (n) => (n === 0 ? '/index.html' : `/${isShell(n) ? 'app' : 'text'}/${n}.html`);
  const stdin = { contents: APP, loader: 'jsx', resolveDir: import.meta.dirname };
  buildSync({ stdin, jsx: 'automatic', bundle: true, minify: true, outfile: join(folder, 'app.js') });
  for (const name of ['app', 'text']) mkdirSync(join(folder, name));
  for (let n = 0; n < size; n++) {
    const links = [0, ...[1, 2, 3, 4, 5].map((k) => 5 * n + k).filter((child) => child < size)].map(pathOf);
    const anchors = links.map((to) => `<a href="${to}">More</a>`).join('');
    const html = isShell(n)
      ? '<div id=root></div><script src=/app.js></script>'
      : `<title>Page ${n}</title><main><p>${TEXT}</p>${anchors}</main>`;
    writeFileSync(join(folder, pathOf(n)), `<!doctype html>${html}`);
    writeFileSync(join(folder, `${pathOf(n)}.json`), JSON.stringify({ title: `Page ${n}`, text: TEXT, links }));
  }
}

const MADE = {
  real: writeRealSite,
  large(folder) {
    const names = Array.from({ length: COPIES }, (_, n) => `copy-${n}`);
    for (const name of names) symlinkSync(MANUALS.postgresql, join(folder, name));
    writeFileSync(join(folder, 'index.html'), names.map((name) => `<a href="${name}/index.html">Copy</a>`).join(''));
  },
  page: (folder) => writeFileSync(join(folder, 'index.html'), `<!doctype html><title>One</title><p>${TEXT}`),
  app: (folder) => writeTree(folder, 60, () => true),
  mixed: (folder) => writeTree(folder, 150, (n) => n % 10 === 9),
};

/** Gives `use` the folder of a manual, of a site that is made for the purpose, or the folder that `site` names. `real` is made of `pages`. */
export async function withSite(site, use, pages) {
  if (!MADE[site]) return use(MANUALS[site] ?? site);
  const folder = mkdtempSync(join(tmpdir(), 'dragline-site-'));
  try {
    MADE[site](folder, pages);
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
