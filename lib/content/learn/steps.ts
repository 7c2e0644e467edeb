import type { Node } from '../dom/tree.ts';

/** A selector or a part of one. The lower its cost, the likelier it is to hold on other pages and to be read with ease. */
export interface Candidate {
  readonly query: string;
  readonly cost: number;
}

/** What makes a name more or less telling. */
export interface Hints {
  /** The stems of the words that the field is known by. */
  readonly field: readonly string[];
  /** The words of its value, which a name that holds on other pages would not have. */
  readonly value: ReadonlySet<string>;
}

export const NAME = /^[a-z_][\w-]*$/i;
const MEANING = /^(?:itemprop|property|data-(?:test|qa|cy|automation|field)[\w-]*)$/;
const OTHER = /^(?:name|rel|role|itemtype|data-[\w-]+)$/;
/** A serial number or a hash. */
const GENERATED =
  /\d{3}|\d[a-zA-Z]+\d|^(?:css|sc|jsx|svelte|emotion|astro)-|^_|[a-z]\d+[a-z]{2}|[A-Z]{2}[a-z]{1,2}[A-Z]|(?:^|[_-])[a-z]{1,2}[A-Z][a-z]{0,2}[A-Z]|__(?=[\w-]{5}$).*(?:\d|.[A-Z])/;
/** A class that says how an element looks or what state it is in, and not what it is. */
const LOOKS =
  /^(?:[mp][trblxyse]?|[wh]|col|row|text|font|flex|grid|gap|bg|border|d|is|has|no|align|justify|items|max|min|leading|tracking|space|rounded|float|pull|order|self|overflow|u|sm|md|lg|xl)(?:-|$)|^(?:block|inline|relative|absolute|hidden|clearfix|container|active|current|fade|show|selected|first|last|odd|even|bold|italic|uppercase|small|large|left|right|center)\b|-(?:bold|normal|italic|left|right|center)$/;
const TAG_COSTS: Readonly<Record<string, number>> = {
  h1: 1.5,
  main: 2.5,
  article: 2.5,
  time: 2.5,
  address: 2.5,
  div: 5,
  span: 5,
};
const MOST_STEPS = 5;

export function wordsOf(text: string): string[] {
  return (
    text
      .replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ')
      .toLowerCase()
      .match(/\p{L}{3,}/gu) ?? []
  );
}

export const stemsOf = (text: string): string[] => wordsOf(text).map((word) => word.replace(/s$/, '').slice(0, 6));

export function namesField(text: string, { field }: Hints): boolean {
  return stemsOf(text).some((stem) => field.includes(stem));
}

function costOf(name: string, base: number, hints: Hints): number {
  if (GENERATED.test(name)) return 20;
  const isOfValue = wordsOf(name).some((word) => hints.value.has(word));
  const extra = (/\d/.test(name) ? 2 : 0) + (isOfValue ? 3 : 0) + name.length / 200;
  return base + extra - (namesField(name, hints) ? 1 : 0);
}

export const tagOf = ({ local }: Node): string => (NAME.test(local) ? local : '*');

/** The best ways to name an element by itself. Its tag is always among them. */
export function stepsFor(element: Node, hints: Hints): Candidate[] {
  const tag = tagOf(element);
  const steps: Candidate[] = [];
  for (const [name, text] of Object.entries(element.attributes)) {
    if (name === 'class') {
      for (const each of text.split(/\s+/, 30).filter((word) => NAME.test(word)))
        steps.push({ query: `.${each}`, cost: costOf(each, LOOKS.test(each) ? 4.5 : 2, hints) });
    } else if (name === 'id') {
      if (NAME.test(text)) steps.push({ query: `#${text}`, cost: costOf(text, 2.1, hints) });
    } else if (NAME.test(name) && /^[\w :./-]{1,50}$/.test(text) && (MEANING.test(name) || OTHER.test(name))) {
      const base = MEANING.test(name) ? 1.2 : /^\d+$/.test(text) ? 20 : 3.5;
      steps.push({ query: `[${name}="${text}"]`, cost: costOf(text, base, hints) });
    }
  }
  const best = steps.sort((a, b) => a.cost - b.cost).slice(0, MOST_STEPS);
  const tagged = best.slice(0, 2).map(({ query, cost }) => ({ query: tag + query, cost: cost + 0.3 }));
  const own = { query: tag, cost: Object.hasOwn(TAG_COSTS, tag) ? TAG_COSTS[tag]! : 4 };
  return [...best, ...tagged, own].sort((a, b) => a.cost - b.cost);
}
