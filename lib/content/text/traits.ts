// What an element's start tag says of how it is shown. Nearly every element is asked this many times over, so the
// answers are bits, worked out once for all the tags that are written alike.
import { words } from '../dom/markup.ts';
import type { StartTag } from '../dom/node-table.ts';

export const setOf = (names: string): ReadonlySet<string> => new Set(words(names));

/** It begins and ends a line. */
export const BLOCK = 1;
/** Plain text has an empty line around it. */
export const SPACED = 2;
export const NEVER_SHOWN = 4;
/** Its attributes hide it. */
export const SWITCHED_OFF = 8;
/** These say where to look closer: for a formula, a block of code, line numbers, and what `standInFor` knows. */
export const FORMULA = 16;
export const LISTING = 32;
export const NUMBERS = 64;
export const STAND_IN = 128;
export const HAS_ID = 256;
/** A `span` with nothing but a class that says none of the above. In code, it only gives a colour. */
export const COLOUR = 512;
export const LINK = 1024;

export const BLOCKS = setOf(`address article aside blockquote body caption center dd details dialog dir div dl dt
  fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol p
  plaintext pre search section summary table tbody td tfoot th thead tr ul xmp`);
const NOT_SHOWN = setOf(`annotation annotation-xml audio canvas datalist embed head iframe input link meta noembed
  noframes noscript object rp script select style svg template textarea title video`);

const BY_NAME = new Map<string, number>();
for (const [trait, names] of [
  [BLOCK, BLOCKS],
  [SPACED, setOf('p pre h1 h2 h3 h4 h5 h6')],
  [NEVER_SHOWN, NOT_SHOWN],
  [FORMULA, setOf('math mml:math mjx-container')],
  [LISTING, setOf('pre listing plaintext xmp')],
  [STAND_IN, setOf('sup sub i')],
] as const)
  for (const name of names) BY_NAME.set(name, (BY_NAME.get(name) ?? 0) | trait);

const HIDING_STYLE = /(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))/i;
const TYPESET = /(?:^|\s)(?:katex|MathJax\w*|mwe-math-element|math|arithmatex)(?:$|\s)/;
const CODE_CLASS = /(?:^|[\s_-])(?:fragment|code|codeblock|highlight|cm-content)(?:$|[\s_-])/i;
export const LINE_NUMBERS =
  /(?:^|[\s_-])(?:linenos?|line-?numbers?(?:-rows|-wrapper)?|gutter|lnt?|ln-numbers|blob-num)(?:$|\s)|user-select: ?none/i;
/** One search rules out those three for most classes. */
const MAY_MATTER = /math|katex|fragment|code|highlight|cm-|line|gutter|ln|blob-|user-/i;

function workOut(name: string, { attributes }: StartTag): number {
  let traits = BY_NAME.get(name) ?? 0;
  let isBare = name === 'span';
  // An element has few attributes, and to look up one that it lacks is slow.
  for (const key in attributes) {
    const value = attributes[key]!;
    isBare &&= key === 'class';
    if (key === 'class') {
      if (!MAY_MATTER.test(value)) continue;
      if ((name === 'span' || name === 'div') && TYPESET.test(value)) traits |= FORMULA;
      if (name === 'div' && CODE_CLASS.test(value)) traits |= LISTING;
      if (LINE_NUMBERS.test(value)) traits |= NUMBERS;
    } else if (key === 'id' || (key === 'name' && name === 'a')) traits |= HAS_ID;
    else if (key === 'href' && name === 'a') traits |= LINK;
    else if (key === 'hidden' && value !== 'until-found') traits |= SWITCHED_OFF;
    else if (key === 'style' && name !== 'dialog' && HIDING_STYLE.test(value)) traits |= SWITCHED_OFF;
    else if (key === 'data-cfemail' && (name === 'a' || name === 'span')) traits |= STAND_IN;
    else if (key === 'type' && name === 'script' && value.startsWith('math/tex'))
      traits = (traits & ~NEVER_SHOWN) | FORMULA;
  }
  if (name === 'dialog' && attributes.open === undefined) traits |= SWITCHED_OFF;
  return isBare && traits === 0 ? COLOUR : traits;
}

export function traitsOf(name: string, tag: StartTag): number {
  return tag.traits < 0 ? (tag.traits = workOut(name, tag)) : tag.traits;
}
