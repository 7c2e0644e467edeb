// A formula as TeX. Typesetters put it in a page two or three times: as its source, as MathML and as glyphs.
import type { Node } from '../dom/tree.ts';
import { FORMULA } from './traits.ts';
import { firstBelow, has, isTexScript, oneLine } from './walk.ts';

export interface Formula {
  /** Empty for a copy of a formula that stands beside it. */
  readonly tex: string;
  readonly isDisplay: boolean;
}

/** Below this depth, MathML gives its bare text. */
const MAX_NESTING = 100;
/** TeX between the marks that MathJax and KaTeX look for. No formula runs past the start of another. */
export const DELIMITED =
  /\\\(((?:(?!\\[()])[^]){1,5000})\\\)|\\\[((?:(?!(?<!\\)\\[[\]])[^]){1,5000})\\\]|\$\$([^$]+)\$\$/;

const ACCENTS = new Map(
  Object.entries({ hat: '^ˆ\u0302', bar: '¯‾―\u0304', vec: '→\u20d7', tilde: '~˜\u0303', dot: '˙\u0307' }).flatMap(
    ([command, signs]) => signs.split('').map((sign) => [sign, command] as const),
  ),
);

const partsOf = (node: Node): Node[] => node.children.filter(({ kind }) => kind === 'element');

function tokenOf({ name, text }: Node): string {
  const token = oneLine(text.replace(/[\u2061-\u2064]/g, '')).replace(/[\\{}#$%&_]/g, (sign) =>
    sign === '\\' ? '\\backslash ' : `\\${sign}`,
  );
  if (name === 'mtext' || name === 'ms') return token && `\\text{${token}}`;
  return name === 'mi' && /^[a-z]{2,}$/i.test(token) ? `\\mathrm{${token}}` : token;
}

const joined = (parts: readonly string[]): string =>
  parts.map((part, at) => (/^\d/.test(part) && /\d/.test(parts[at - 1]?.at(-1) ?? '') ? `\\ ${part}` : part)).join('');

function fromMathMl(node: Node, depth: number): string {
  const { attributes } = node;
  const name = node.name.slice(node.name.indexOf(':') + 1);
  if (/^(?:annotation|mphantom)/.test(name)) return '';
  const children = partsOf(node);
  if (children.length === 0 || depth > MAX_NESTING) return tokenOf(node);
  const parts = children.map((child) => fromMathMl(child, depth + 1));
  const [first = '', second = '', third = ''] = parts;
  const base = /^(?:.|[\d.]+)$/u.test(first) ? first : `{${first}}`;
  switch (name) {
    case 'mfrac':
      return `${/^0[a-z]*$/.test(attributes.linethickness ?? '') ? '\\genfrac{}{}{0pt}{}' : '\\frac'}{${first}}{${second}}`;
    case 'msqrt':
      return `\\sqrt{${joined(parts)}}`;
    case 'mroot':
      return `\\sqrt[${second}]{${first}}`;
    case 'msup':
      return `${base}^{${second}}`;
    case 'mover':
      return ACCENTS.has(second) ? `\\${ACCENTS.get(second)}{${first}}` : `\\overset{${second}}{${first}}`;
    case 'msub':
    case 'munder':
      return `${base}_{${second}}`;
    case 'msubsup':
    case 'munderover':
      return `${base}_{${second}}^{${third}}`;
    case 'mmultiscripts': {
      const at = children.findIndex((child) => child.name === 'mprescripts');
      const scripts = (list: string[]): string =>
        list.map((part, n) => (n % 2 ? `^{${part}}` : `{}_{${part}}`)).join('');
      return at < 0
        ? base + scripts(parts.slice(1))
        : scripts(parts.slice(at + 1)) + base + scripts(parts.slice(1, at));
    }
    case 'mfenced':
      return `${attributes.open ?? '('}${parts.join(attributes.separators?.[0] ?? ',')}${attributes.close ?? ')'}`;
    case 'mtable':
      return `\\begin{matrix}${parts.join(' \\\\ ')}\\end{matrix}`;
    case 'mtr':
    case 'mlabeledtr':
      return parts.join(' & ');
    case 'semantics':
    case 'maction':
      return first;
    default:
      return joined(parts);
  }
}

/** A comment would run on over the lines after it. */
const formula = (tex: string, isDisplay: boolean): Formula => ({
  tex: oneLine(tex.replace(/(?<!\\)%.{0,200}\n/g, ' ')),
  isDisplay,
});

export const delimited = ([, inline, display, dollars]: readonly (string | undefined)[]): Formula =>
  formula(inline ?? display ?? dollars!, inline === undefined);

function ofMath(math: Node): Formula {
  const note = firstBelow(math, 'annotation');
  const source = /tex/i.test(note?.attributes.encoding?.replace('text', '') ?? '')
    ? note!.text
    : math.attributes.alttext;
  return formula(source ?? fromMathMl(math, 0), math.attributes.display === 'block');
}

/** MathJax 2 puts its preview and its glyphs just before the script that they come from. */
function isBeforeSource(element: Node): boolean {
  for (let next = element.next, left = 4; next && left > 0; next = next.next, left--) {
    if (isTexScript(next)) return true;
    if (next.kind === 'element' && !next.attributes.class?.includes('MathJax')) break;
  }
  return false;
}

/** The formula that an element is, if it is one. */
export function formulaOf(element: Node): Formula | undefined {
  if (!has(element, FORMULA)) return undefined;
  const { name, attributes } = element;
  if (name === 'math' || name === 'mml:math') return ofMath(element);
  if (name === 'script') return formula(element.text, attributes.type?.includes('display') === true);
  const names = name === 'span' || name === 'div' ? attributes.class : undefined;
  if (names?.includes('MathJax') && isBeforeSource(element)) return { tex: '', isDisplay: false };
  if (name === 'mjx-container' || /katex|MathJax|mwe-/.test(names!)) {
    const math = firstBelow(element, 'math');
    const source = firstBelow(element, 'mjx-math')?.attributes['data-latex'];
    return math ? ofMath(math) : source ? formula(source, attributes.display === 'true') : undefined;
  }
  // A name as common as `math` counts only around TeX that a script has yet to typeset.
  if (element.last > element.order + 3) return undefined;
  const text = element.text.trim();
  const match = DELIMITED.exec(text);
  return match?.[0] === text ? delimited(match) : text.startsWith('\\begin{') ? formula(text, true) : undefined;
}

/** Between dollar signs, and with nothing that Markdown would read as a tag, a link or code. TeX ignores the spaces. */
export function written({ tex, isDisplay }: Formula): string {
  const mark = isDisplay ? '$$' : '$';
  const safe = tex.replace(/<(?=\S)|\](?=\()/g, '$& ').replaceAll('`', '‘');
  return tex && mark + safe + mark;
}
