import type { ParsedObject } from '../../base/json.ts';
import type { Node } from '../dom/tree.ts';
import { toMarkdown } from '../text/markdown.ts';
import { toText } from '../text/plain-text.ts';
import { safeUrl } from '../text/targets.ts';
import { NEVER_SHOWN } from '../text/traits.ts';
import { has, type Skip } from '../text/walk.ts';
import { authorOf, nearby, publishedOf } from './byline.ts';
import { type Extracted, extracted } from './content.ts';
import { kindOf } from './kind.ts';
import { findMainContent } from './main/main-content.ts';
import { canonicalOf, Declared, descriptionOf, languageOf } from './metadata.ts';
import { type Box, survey } from './main/survey.ts';
import { pairTabs } from './main/tabs.ts';
import { findTitle } from './title.ts';

/** A parsed page, with what its response says about it. */
export interface HtmlPage {
  readonly root: Node;
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly jsonLd: readonly ParsedObject[];
  /** The content, if the user has chosen it. */
  readonly kept?: Node[];
}

/** A page that shows less than this is an empty frame for a script to fill. */
const SHELL_LENGTH = 200;

/** The page as a browser shows it, or, if that is only a frame, as one without scripts would. */
function surveyPage(root: Node): { boxes: Box[]; isShell: boolean } {
  const boxes = survey(root);
  const { tree } = root;
  const mayBeShell = tree
    .rowsNamed('noscript')
    .some((row) => boxes[0]!.length < SHELL_LENGTH || tree.table.last(row) - row > boxes.length);
  const fuller = mayBeShell ? survey(root, true) : boxes;
  const isShell = fuller[0]!.length > 2 * boxes[0]!.length + SHELL_LENGTH;
  return { boxes: isShell ? fuller : boxes, isShell };
}

export function extractHtml({ root, url, headers, jsonLd, kept = [] }: HtmlPage): Extracted {
  const { resolve } = root.tree;
  const declared = new Declared(root.tree, jsonLd);
  const { boxes, isShell } = surveyPage(root);
  const labels = pairTabs(boxes);
  const { title, headline } = findTitle(boxes, declared, url);
  const kind = kindOf(declared, url, headline);
  const { nodes, dropped } =
    kept.length > 0 ? { nodes: kept, dropped: new Set<Node>() } : findMainContent(boxes, kind, headline);
  const skip: Skip = (element) =>
    (has(element, NEVER_SHOWN) && !(isShell && element.name === 'noscript')) || dropped.has(element);
  const text = toText(
    nodes.filter((node) => node !== headline?.node),
    (element) => element === headline?.node || skip(element),
    labels,
  );
  const { markdown, anchors } = toMarkdown(nodes, resolve, skip, { labels, headline: headline?.node });
  const language = languageOf(declared, headers['content-language']);
  const near = nearby(
    boxes,
    headline ?? boxes.find(({ node }) => node === nodes[0]) ?? boxes[0]!,
    kind === 'discussion',
  );
  return extracted(
    {
      title,
      text: text
        .replaceAll('\u00a0', ' ')
        .replace(/[\u00ad\u200b\ufeff]/g, '')
        .trim(),
      markdown,
      author: authorOf(declared, near),
      published: publishedOf(declared, near, url, language),
      language,
      description: descriptionOf(declared),
      canonical: canonicalOf(declared, headers.link)
        .map((href) => safeUrl(href || undefined, resolve))
        .find(Boolean),
    },
    anchors,
  );
}
