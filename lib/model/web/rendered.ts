// What a browser adds to a response travels in its headers and body. Queues, the cache, the archive and saved pages
// then all keep it, and secrets are taken out of it, with no code of their own.

/** Only a rendered response has this header. Its value is a query string of `RenderNotes`. */
export const RENDERED_HEADER = 'dragline-rendered';

export interface RenderNotes {
  /** Why the page was rendered, as the stats say it. */
  readonly why: string;
  /** The path of the stored screenshot. */
  readonly screenshot?: string;
  /** Set if the body ends in a comment that holds the captured responses. */
  readonly captured?: string;
}

/** A JSON response that a page's script got. */
export interface Captured {
  readonly url: string;
  readonly status: number;
  readonly body: string;
}

const OPENING = '<!--dragline-captured ';
const CLOSING = '-->';

export function renderNotesOf(headers: Readonly<Record<string, string>>): RenderNotes | undefined {
  const value = headers[RENDERED_HEADER];
  return value === undefined ? undefined : { why: '', ...Object.fromEntries(new URLSearchParams(value)) };
}

/** The headers and body of a rendered page, from its document's headers and its DOM. */
export function renderedParts(
  documentHeaders: Readonly<Record<string, string>>,
  html: string,
  captured: readonly Captured[],
  { why, screenshot }: Omit<RenderNotes, 'captured'>,
): { headers: Record<string, string>; body: Buffer } {
  const { 'content-length': _, ...kept } = documentHeaders;
  const json = JSON.stringify(captured).replaceAll('<', '\\u003c').replaceAll('>', '\\u003e');
  const notes = { why, ...(screenshot && { screenshot }), ...(captured.length > 0 && { captured: 'true' }) };
  const headers = {
    ...kept,
    'content-type': 'text/html; charset=utf-8',
    [RENDERED_HEADER]: new URLSearchParams(notes).toString(),
  };
  return { headers, body: Buffer.from(captured.length > 0 ? html + OPENING + json + CLOSING : html) };
}

/** The captured responses at the end of a rendered page. They hold no `<`, so the last opening is ours and not the page's. */
export function capturedIn(headers: Readonly<Record<string, string>>, text: () => string): Captured[] {
  if (!renderNotesOf(headers)?.captured) return [];
  const start = text().lastIndexOf(OPENING);
  return start < 0 ? [] : JSON.parse(text().slice(start + OPENING.length, text().indexOf(CLOSING, start)));
}

/**
 * The fragment by which a single-page app names one of its pages, as `#/guide`, `#!/guide` or `#guide/start`.
 * It is spelt as a browser would spell it, and leaves out an anchor within the page.
 * It is empty for an ordinary anchor and for the home of the app.
 */
export function routeOf(url: string): string {
  const hash = url.indexOf('#');
  const route = hash < 0 ? '' : (/^#(?:\/|!|\w[\w-]*\/)[^#]*/.exec(url.slice(hash))?.[0].trimEnd() ?? '');
  return /^#!?\/?$/.test(route) ? '' : route && new URL(route, 'http://app').hash;
}
