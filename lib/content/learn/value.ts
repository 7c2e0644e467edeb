import { parseDate } from '../data/dates.ts';
import { parsePrice } from '../data/numbers.ts';
import { fieldText, squeeze } from '../dom/field-text.ts';
import { perObject } from '../dom/memo.ts';
import type { Node } from '../dom/tree.ts';
import { keyOf, nodesWith, type Page } from './page.ts';

/** The closeness of a text that is the value in another spelling. That of an edited text is lower. */
export const RESPELT = 0.95;
const EDITED = 0.9;
/** A shorter text that differs is another value, and not an edit. */
const SHORTEST_EDITED = 10;
const LEAST_LIKENESS = 0.55;
const LONGEST_NUMBER = 40;
const AMOUNT = /^(?:\p{Sc}|[A-Z]{3})? ?-?\d[\d., ]*(?:\p{Sc}|[A-Z]{3})?$/u;
const ISO_DATE = /^\d{4}-\d\d-\d\d(?:T[\d:.]+Z)?$/;
/** A label in the same text as its value, as in `SKU: 14`. */
export const INLINE_LABEL = /^\p{L}[^:\d]{0,30}:/u;
const LINKS = /^(?:href|src|data-[\w-]*src|content)$/;
const VALUES = /^(?:content|datetime|value|title|alt|aria-label|href|src|data-[\w-]+)$/;

/** Three capitals beside digits are as often part of a product's code as a currency. */
const isAmount = (text: string): boolean =>
  AMOUNT.test(text) && (!/[A-Z]/.test(text) || Boolean(parsePrice(text)?.currency));

function trigramsOf(key: string): Set<string> {
  const trigrams = new Set<string>();
  for (let at = 0; at + 3 <= key.length; at++) trigrams.add(key.slice(at, at + 3));
  return trigrams;
}

const attributesOf = perObject(({ root }: Page) =>
  root.elements.flatMap((element) =>
    Object.entries(element.attributes)
      .filter(([name]) => VALUES.test(name))
      .map(([name, text]) => ({ element, name, text })),
  ),
);

/** The page's language, if it declares one that can be used to read numbers and dates. */
export function localeOf({ root }: Page): string | undefined {
  const locale = /^[a-z]{2,3}(?:-[a-z]{2}$)?(?![a-z])/i.exec(root.attributes.lang ?? '')?.[0];
  return locale && Intl.NumberFormat.supportedLocalesOf(locale)[0];
}

/** A text that is looked for on a page. */
export class Value {
  readonly text: string;
  readonly #page: Page;
  readonly #key: string;
  readonly #isLink: boolean;
  /** One word with a digit, in which any difference makes another value. */
  readonly #isCode: boolean;
  /** Whether a text is the same number or moment. */
  readonly #means: ((text: string) => boolean) | undefined;
  #trigrams: Set<string> | undefined;

  constructor(page: Page, text: string) {
    this.#page = page;
    this.text = squeeze(text);
    this.#key = keyOf(text);
    this.#isCode = /^[!-~]+$/.test(this.text) && /\d/.test(this.text);
    this.#isLink = /^(?:https?:\/)?\/\S*$/.test(this.text);
    const read = ISO_DATE.test(this.text)
      ? (each: string, locale?: string) => parseDate(each, { locale })?.getTime()
      : isAmount(this.text) && ((each: string, locale?: string) => parsePrice(each, { locale })?.amount);
    const meant = read ? (read(this.text) ?? read(this.text, 'en')) : undefined;
    if (!read || meant === undefined) return;
    const locale = localeOf(page);
    this.#means = (each) =>
      each.length <= LONGEST_NUMBER && /\p{Nd}/u.test(each) && (read(each) ?? read(each, locale)) === meant;
  }

  /** From 1 for this very text to 0 for another. */
  closeness(text: string, mayBeEdited: boolean): number {
    if (text === this.text || this.#isLinkTo(text)) return 1;
    const key = keyOf(text);
    if (key === this.#key) return RESPELT + 0.01;
    // Words around a number make it less likely to be the one that was meant.
    if (this.#means) return this.#means(text) ? RESPELT - (/\p{L}{4}/u.test(text) ? 0.03 : 0) : 0;
    return mayBeEdited ? EDITED * this.#likeness(key) : 0;
  }

  /** The elements, text nodes and attributes that hold it. Those that hold an edit of it count only if none does. */
  holders(mayBeEdited: boolean): Node[] {
    const [page, key, means] = [this.#page, this.#key, this.#means];
    const found = new Set([
      ...nodesWith(page, key.length, key.length, (each) => each === key),
      ...(means ? nodesWith(page, 1, LONGEST_NUMBER, (each) => /\p{Nd}/u.test(each)) : []).filter((node) =>
        means!(fieldText(node)),
      ),
      ...nodesWith(page, key.length + 2, key.length + 32, (each) => each.replace(INLINE_LABEL, '') === key),
    ]);
    if (mayBeEdited && found.size === 0) {
      const alike = nodesWith(page, key.length / 2, key.length * 2, (each) => this.#likeness(each) > 0);
      const likeness = new Map(alike.map((node) => [node, this.#likeness(keyOf(fieldText(node)))]));
      for (const node of alike.sort((a, b) => likeness.get(b)! - likeness.get(a)!)) found.add(node);
    }
    for (const { element, name, text } of attributesOf(page)) {
      const holds =
        text.trim() === this.text ||
        (LINKS.test(name) && this.#isLinkTo(text)) ||
        ((name === 'content' || name === 'datetime') && means?.(text));
      if (holds) found.add(element.attributeNode(name)!);
    }
    return [...found];
  }

  /** The page's texts that are most like it. */
  nearest(count: number): string[] {
    const key = this.#key;
    const score = (each: string): number => this.#overlap(each) + Number(each.includes(key));
    const nodes = nodesWith(this.#page, 1, key.length * 2 + 60, (each) => score(each) > 0.2);
    const scores = new Map(nodes.map(fieldText).map((text) => [text, score(keyOf(text))]));
    return [...scores.keys()].sort((a, b) => scores.get(b)! - scores.get(a)!).slice(0, count);
  }

  #isLinkTo(href: string): boolean {
    const { resolve } = this.#page.root.tree;
    return (
      this.#isLink && /^\S*[/.?]\S*$/.test(href) && (resolve?.(href) ?? href) === (resolve?.(this.text) ?? this.text)
    );
  }

  #likeness(key: string): number {
    const { length } = this.#key;
    if (this.#means || this.#isLink || this.#isCode || length < SHORTEST_EDITED || key.length > 3 * length) return 0;
    const overlap = this.#overlap(key);
    return overlap < LEAST_LIKENESS ? 0 : overlap;
  }

  /** Dice's coefficient. */
  #overlap(key: string): number {
    const [own, other] = [(this.#trigrams ??= trigramsOf(this.#key)), trigramsOf(key)];
    let shared = 0;
    for (const trigram of other) if (own.has(trigram)) shared++;
    return (2 * shared) / (own.size + other.size || 1);
  }
}
