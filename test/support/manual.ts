import { makePdf } from './pdf.ts';
import type { Handler } from './site.ts';

function page(title: string, body: string, head = ''): string {
  const links = [
    '/docs/',
    '/docs/start.html',
    '/docs/start.html?from=1',
    '/docs/guide.pdf',
    '/docs/scan.pdf',
    '/docs/old',
    '/blog/',
  ];
  return `<!doctype html><html lang=en><title>${title} | Silk</title>${head}
    <nav>${links.map((href) => `<a href="${href}">Menu</a>`).join('')}</nav><main><h1>${title}</h1>${body}</main><footer>Legal`;
}

const pdf =
  (bytes: Buffer): Handler =>
  (_, response) =>
    response.writeHead(200, { 'content-type': 'application/pdf' }).end(bytes);

const start = page(
  'Getting started',
  '<p>Silk spins a web from any list of threads that you give it.<h2 id=install>Install</h2><pre class=language-sh>npm install silk</pre>',
  '<link rel=canonical href=start.html>',
);

/** A small site of documentation: a page at two URLs, a PDF, a scan, and a blog that a link and a redirect lead to. */
export const MANUAL: Record<string, string | Handler> = {
  '/docs/': page('Silk', '<p>Silk is a library for spiders who would rather not spin by hand.'),
  '/docs/start.html': start,
  '/docs/start.html?from=1': start,
  '/docs/guide.pdf': pdf(makePdf([[['Spin at night.', 10, 700]]], '/Title (Guide)')),
  '/docs/scan.pdf': pdf(makePdf([[]])),
  '/docs/old': (_, response) => response.writeHead(301, { location: '/blog/moved' }).end(),
  '/blog/': page('Blog', '<p>Nothing has happened yet, but something soon will.'),
  '/blog/moved': page('Moved', '<p>This page was once in the documentation.'),
};
