import { type Format, formatOf } from './format.ts';
import type { Node } from '../../content/dom/tree.ts';
import type { Extracted } from '../../content/extract/content.ts';
import type { Document } from '../../content/links/document.ts';
import { withoutFragment } from '../../content/links/resolver.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { jsonLdOf } from '../../content/select/json-ld.ts';
import { nodesOf, Selection } from '../../content/select/selection.ts';
import { RequestError } from '../../model/request/errors.ts';

interface Download {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Uint8Array;
}

/** CSS selectors that overrule the choice of an HTML page's content. */
export interface ContentOptions {
  /** What this matches is the content, whole. A page where it matches nothing is judged as usual. */
  readonly keep?: string;
  /** What this matches is no content. */
  readonly drop?: string;
}

export function formatIn({ url, headers, body }: Download): Format | undefined {
  return formatOf(withoutFragment(url), headers['content-type'], body);
}

function parseAt(page: Document, html: string, isAsInBrowser = false): Selection {
  const root = Selection.parse(html, isAsInBrowser ? 'html5' : 'html');
  nodesOf(root)[0]!.tree.resolve = page.resolve.bind(page);
  return root;
}

/** The elements that match, but for those within another. */
function outermost(root: Selection, selector: string): Node[] {
  const found: Node[] = [];
  for (const node of nodesOf(root.css(selector)))
    if (node.kind === 'element' && node.order > (found.at(-1)?.last ?? -1)) found.push(node);
  return found;
}

/** The content of a page or a document. Any other kind of file has none. */
export function extract(download: Download, decode: () => Document, { keep, drop }: ContentOptions = {}): Extracted {
  const { extractHtml, extractFile } = contentTools();
  const { headers, body } = download;
  const format = formatIn(download);
  if (format !== 'html') {
    const parse = (html: string): Node => {
      const root = nodesOf(Selection.parse(html))[0]!;
      root.tree.resolve = (href) => URL.parse(href, download.url)?.href;
      return root;
    };
    const result = extractFile({ format, body, text: () => decode().text, parse });
    if ('reason' in result) throw new RequestError(result.reason, result.message);
    return result;
  }
  const page = decode();
  let { root } = page;
  const jsonLd = jsonLdOf(root);
  if (drop !== undefined && root.css(drop).length > 0) {
    // The callback's own tree stays whole.
    root = parseAt(page, page.text, nodesOf(root)[0]!.tree.isAsInBrowser);
    const [top] = nodesOf(root);
    root
      .css(drop)
      .filter((match) => nodesOf(match)[0] !== top)
      .drop();
  }
  return extractHtml({
    root: nodesOf(root)[0]!,
    url: page.url,
    headers,
    jsonLd,
    kept: keep === undefined ? [] : outermost(root, keep),
  });
}
