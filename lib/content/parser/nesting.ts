import {
  assertDepth,
  type Attributes,
  type MarkupHandler,
  NO_ATTRIBUTES,
  VOID_ELEMENTS,
  words,
} from '../dom/markup.ts';
import { holdsOnlyText } from './raw-text.ts';

/** What the HTML rules say about a tag name. */
interface Rules {
  readonly isVoid: boolean;
  /** The end tag is ignored if one of these is open within its element, so a stray `</div>` stays within its cell. */
  readonly stoppedBy: readonly string[];
  /** The start tag ends the outermost of these that lies within the innermost of `within`. */
  readonly ends: readonly string[];
  readonly within: readonly string[];
  /** The start tag ends these when they are the current element. */
  readonly endsCurrent: readonly string[];
  /** The start tag cannot be SVG or MathML, so it ends a drawing that was left open. */
  readonly endsForeign: boolean;
}

const HEADINGS = words('h1 h2 h3 h4 h5 h6');
const BLOCKS = [
  ...HEADINGS,
  ...words('address article aside blockquote center dd details dialog dir div dl dt fieldset figcaption figure footer'),
  ...words('form header hgroup hr li listing main menu nav ol p pre search section summary table ul xmp'),
];
const CELLS = words('td th caption');
const SECTIONS = words('thead tbody tfoot');
const TABLE_PARTS = [...CELLS, ...SECTIONS, 'tr', 'table'];
const SCOPE = [...TABLE_PARTS, ...words('template object marquee applet body')];
const SPECIAL = [...SCOPE, ...BLOCKS, 'button'];
const FORMATTING = words('a b big code em font i nobr s small strike strong tt u');
const CONTAINERS = words('div td th table ul ol dl menu section article aside nav blockquote template button object');
const HEAD_CONTENT = new Set(words('title base link meta style script'));
const MAY_BE_IN_HEAD = new Set([...HEAD_CONTENT, ...words('noscript noframes template')]);
const FOREIGN = words('svg math');
const HTML_IN_FOREIGN = words('foreignobject desc title mi mo mn ms mtext annotation-xml');

function impliedEnds(name: string): [ends: string[], within: string[]] {
  const table = ['table', 'template'];
  if (name === 'td' || name === 'th') return [[...CELLS, 'colgroup'], table];
  if (name === 'tr') return [[...CELLS, 'colgroup', 'tr'], table];
  if (SECTIONS.includes(name) || name === 'colgroup') return [[...CELLS, ...SECTIONS, 'colgroup', 'tr'], table];
  if (name === 'dd' || name === 'dt') return [['dd', 'dt'], CONTAINERS];
  if (name === 'li' || name === 'p' || name === 'a') return [[name], CONTAINERS];
  if (name === 'option') return [['option'], ['select', 'datalist']];
  if (name === 'optgroup') return [['option', 'optgroup'], ['select']];
  if (name === 'rt' || name === 'rp') return [['rt', 'rp'], ['ruby']];
  return [[], []];
}

/** The standard's scopes. A browser would move elements for `</b>` and `</form>`, so those end as in lxml. */
function stoppersOf(name: string): string[] {
  if (name === 'template' || name === 'noscript' || name === 'head') return [];
  if (TABLE_PARTS.includes(name)) return ['table', 'template'];
  if (name === 'li') return [...SCOPE, 'ul', 'ol'];
  if (FORMATTING.includes(name) || name === 'form' || name === 'p') return [...SCOPE, 'div'];
  return SPECIAL.includes(name) || name === 'select' ? SCOPE : SPECIAL;
}

function rulesFor(name: string): Rules {
  const [ends, within] = impliedEnds(name);
  const isBlock = BLOCKS.includes(name);
  return {
    isVoid: VOID_ELEMENTS.has(name),
    stoppedBy: stoppersOf(name),
    ends,
    within,
    endsCurrent: HEADINGS.includes(name) ? ['p', ...HEADINGS] : name === 'form' ? ['p', 'form'] : isBlock ? ['p'] : [],
    endsForeign: isBlock,
  };
}

const NO_RULES = rulesFor('');
const RULES = new Map(
  [...SPECIAL, ...VOID_ELEMENTS, ...FORMATTING, ...words('head noscript select colgroup option optgroup rt rp')].map(
    (name) => [name, rulesFor(name)],
  ),
);

interface Tag {
  readonly name: string;
  readonly rules: Rules;
  readonly holdsOnlyText: boolean;
  /** Where the innermost open element of this name is on the stack, or -1. */
  innermost: number;
}

const noAttributes = (): Attributes => NO_ATTRIBUTES;

/**
 * Turns tags into balanced events. HTML gets lxml's tree (`html`, `head` and `body` are implied, `tbody` is not, and
 * nothing is moved), except that end tags, written or omitted, close what the standard says.
 * Nothing searches the stack, so stray tags cost no more in a deep page than in a flat one.
 */
export class Nesting {
  /** The name of the innermost open element, or ''. */
  current = '';
  readonly #handler: MarkupHandler;
  readonly #tags = new Map<string, Tag>();
  readonly #stack: Tag[] = [];
  /** For each open element, the position of the next one out that has the same name. */
  readonly #outer: number[] = [];
  /** The positions of formatting elements whose end tag came within a `div`. Each ends when that does. */
  readonly #overdue = new Set<number>();
  readonly #svg: Tag;
  readonly #math: Tag;
  #reached: 'nothing' | 'head' | 'body' | 'end of body' | 'end' = 'nothing';
  /** White space after `</body>`, which is outside the body unless more of the page follows. */
  #trailing = '';

  constructor(handler: MarkupHandler) {
    this.#handler = handler;
    this.#svg = this.tag('svg');
    this.#math = this.tag('math');
  }

  /** Whether this is SVG or MathML, where `title` and `style` are elements like any other. */
  get isForeign(): boolean {
    if (this.#svg.innermost < 0 && this.#math.innermost < 0) return false;
    return this.#innermost(FOREIGN) > this.#innermost(HTML_IN_FOREIGN);
  }

  /** Whether text here could begin the body, so that it has to be looked at even if the handler wants none. */
  get isOutsideBody(): boolean {
    return this.#reached !== 'body';
  }

  get #isDirectlyInHead(): boolean {
    return this.#stack.length === 1 || this.current === 'head';
  }

  start(tag: Tag, attributes: () => Attributes, selfClosing: boolean, start: number, end: number): void {
    if (!this.#prepareFor(tag)) return;
    this.#push(tag, attributes, start, end);
    if ((selfClosing && tag.name !== 'html') || tag.rules.isVoid) this.#closeFrom(tag.innermost);
  }

  end(name: string): void {
    if (name === 'html' || name === 'body') {
      // What follows is still part of the page, as in a browser.
      if (name === 'html') this.#reached = 'end';
      else if (this.#reached === 'body') this.#reached = 'end of body';
      return;
    }
    if (name === 'form') this.#handler.formEnd?.();
    if (name !== '' && name === this.current) return this.#closeFrom(this.#stack.length - 1);
    if (name === 'br') return this.start(this.tag(name), noAttributes, false, 0, 0);
    const position = this.#innermost(HEADINGS.includes(name) ? HEADINGS : [name]);
    if (position < 0) return;
    if (this.#innermost(this.#stack[position]!.rules.stoppedBy) <= position) this.#closeFrom(position);
    else if (FORMATTING.includes(name) && this.#innermost(SCOPE) < position) this.#overdue.add(position);
  }

  text(text: string): void {
    if (this.isOutsideBody) {
      if (/^[ \t\n\f]*$/.test(text)) {
        if (this.#reached === 'end of body') this.#trailing += text;
        if (this.#reached.startsWith('end')) return;
      } else if (this.#reached !== 'head' || this.#isDirectlyInHead) this.#enterBody();
    }
    if (this.#stack.length > 0) this.#handler.text(text);
  }

  finish(): void {
    if (this.#stack.length === 0) this.#push(this.tag('html'));
    this.#closeFrom(1);
    if (this.#trailing) this.#handler.text(this.#trailing);
    this.#closeFrom(0);
  }

  /** Opens and closes what a start tag implies. Gives false if the tag is to be ignored. */
  #prepareFor({ name, rules }: Tag): boolean {
    if (name === 'html') return this.#stack.length === 0;
    if (this.#stack.length === 0) this.#push(this.tag('html'));
    if (name === 'head') {
      if (this.#reached !== 'nothing') return false;
      this.#reached = 'head';
    } else if (name === 'body' || name === 'frameset') {
      if (this.#innermost(['body', 'frameset']) >= 0) return name === 'frameset';
      this.#closeFrom(1);
      this.#reached = 'body';
    } else if (this.#reached === 'nothing' && HEAD_CONTENT.has(name)) {
      this.#push(this.tag('head'));
      this.#reached = 'head';
    } else if (this.#reached === 'head') {
      if (this.#isDirectlyInHead && !MAY_BE_IN_HEAD.has(name)) this.#enterBody();
    } else if (this.#reached !== 'body') this.#enterBody();
    if (rules !== NO_RULES) this.#implyEnds(rules);
    return true;
  }

  #implyEnds({ ends, within, endsCurrent, endsForeign }: Rules): void {
    if (endsForeign && this.isForeign) this.#closeFrom(this.#innermost(FOREIGN));
    for (let at = 0; at < ends.length; at++) {
      const position = this.#tags.get(ends[at]!)?.innermost ?? -1;
      if (position >= 0 && position > this.#innermost(within)) this.#closeFrom(position);
    }
    if (endsCurrent.length > 0 && endsCurrent.includes(this.current)) this.#closeFrom(this.#stack.length - 1);
  }

  #enterBody(): void {
    this.#reached = 'body';
    if (this.#trailing) this.#handler.text(this.#trailing);
    this.#trailing = '';
    if (this.#stack.length === 0) this.#push(this.tag('html'));
    if (this.#innermost(['body', 'frameset']) >= 0) return;
    this.#closeFrom(1);
    this.#push(this.tag('body'));
  }

  tag(name: string): Tag {
    let tag = this.#tags.get(name);
    if (!tag) {
      tag = { name, rules: RULES.get(name) ?? NO_RULES, holdsOnlyText: holdsOnlyText(name), innermost: -1 };
      this.#tags.set(name, tag);
    }
    return tag;
  }

  #innermost(names: readonly string[]): number {
    let position = -1;
    for (const name of names) position = Math.max(position, this.#tags.get(name)?.innermost ?? -1);
    return position;
  }

  #push(tag: Tag, attributes = noAttributes, start = 0, end = 0): void {
    assertDepth(this.#stack.length + 1);
    this.#outer.push(tag.innermost);
    tag.innermost = this.#stack.push(tag) - 1;
    this.#handler.open((this.current = tag.name), attributes, start, end);
  }

  #closeFrom(position: number): void {
    const stack = this.#stack;
    while (stack.length > position || (this.#overdue.size > 0 && this.#overdue.has(stack.length - 1))) {
      const tag = stack.pop()!;
      if (this.#overdue.size > 0) this.#overdue.delete(stack.length);
      tag.innermost = this.#outer.pop()!;
      this.current = stack.length > 0 ? stack[stack.length - 1]!.name : '';
      this.#handler.close(tag.name);
    }
  }
}
