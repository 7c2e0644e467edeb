import { readdirSync, readFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { type Handler, serve } from './site.ts';

export const send =
  (type: string, body: string, headers = {}, status = 200): Handler =>
  (_, response) =>
    response.writeHead(status, { 'content-type': type, ...headers }).end(body);

const REACT_APP = `
import { useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';

function App() {
  const [page, setPage] = useState();
  useEffect(() => void fetch('/api' + location.pathname).then((answer) => answer.json()).then(setPage), []);
  if (!page) return <p>Loading…</p>;
  return <main><title>{page.title}</title>{page.links.map((href) => <a key={href} href={href}>More</a>)}</main>;
}
createRoot(document.getElementById('root')).render(<App />);`;

export const appTitles = (size: number) => Array.from({ length: size }, (_, n) => `Page ${n}`).sort();

/** A React app of `size` pages, from `/page/0`. Its HTML has no title and no link. `onPage` hears of each page's data being served. */
export function serveReactApp(size: number, onPage = () => {}) {
  const { outputFiles } = buildSync({
    stdin: { contents: REACT_APP, loader: 'jsx', resolveDir: import.meta.dirname },
    jsx: 'automatic',
    bundle: true,
    minify: true,
    write: false,
  });
  return serve((target) => {
    if (target === '/app.js') return send('text/javascript', outputFiles[0]!.text);
    if (target.startsWith('/page/')) return '<!doctype html><div id=root></div><script src=/app.js></script>';
    if (!target.startsWith('/api/page/')) return undefined;
    onPage();
    const n = Number(target.split('/').at(-1));
    const links = [0, ...[1, 2, 3, 4].map((k) => 4 * n + k).filter((child) => child < size)].map((to) => `/page/${to}`);
    return send('application/json', JSON.stringify({ title: `Page ${n}`, links }));
  });
}

export function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The live processes that have this in their command line, as a browser's has its profile's folder. Linux only. */
export function processesWith(text: string): { pid: number; command: string }[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((name) => ({ pid: Number(name), command: readOrEmpty(`/proc/${name}/cmdline`) }))
    .filter(({ command }) => command.includes(text));
}

/** The memory of processes in MB, with shared pages counted once. */
export function memoryOf(pids: number[]): number {
  const kilobytes = pids.map((pid) =>
    Number(/^Pss:\s+(\d+)/m.exec(readOrEmpty(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0),
  );
  return Math.round(kilobytes.reduce((sum, one) => sum + one, 0) / 1024);
}
