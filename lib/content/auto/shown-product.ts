// What a page shows a buyer of its product: prices, a button, and a word on the stock.
import { parsePrice } from '../data/numbers.ts';
import type { Node } from '../dom/tree.ts';
import { headingLevel, oneLine } from '../text/walk.ts';
import { above, isCalled, type Page } from './page.ts';

export interface ShownPrice {
  readonly amount: number;
  readonly currency: string | null;
  /** How many characters are shown before it. */
  readonly offset: number;
  /** Struck out, or called the old price. */
  readonly isOld: boolean;
  /** How likely it is to be what a buyer pays for this page's product. Above 0, more likely than not. */
  readonly score: number;
}

const PRICE = /price|preis|prix|preci?o|prezzo|prijs|pris|cena/i;
const OLD =
  /(?<![a-z])(?:old|was|before|strike\w*|crossed|compare|rrp|msrp|uvp|original|previous|line-through)(?![a-z])|(?:old|list|was|strike|retail)[-_]?price|price[-_]?old/i;
const OLD_LABEL = /(?<!\p{L})(?:was|rrp|msrp|uvp|list price|regular price|statt|antes|avant)\W{0,3}$/iu;
const NOW = /(?<![a-z])(?:sales?|special|final|current|now|new|offer|our|deal|actual|main)(?:price|(?![a-z]))|buying/i;
const OTHER_SUM =
  /shipping|deliver|saving|(?<![a-z])(?:save|unit|per|total|fee)(?![a-z])|instal|month|credit|financ|coupon|warrant|minicart|tier|swatch/i;
const BEFORE_TAX = /(?<![a-z])(?:no|ex|excl?|excluding|without|price)[-_]?(?:tax|vat)(?![-_]?in)|netto/i;
const OTHER_WORDS =
  /shipping|delivery|postage|versand|livraison|spedizione|env[ií]o|доставк|sav(?:e|ing)|spar(?:en|st)|économi|risparmi|ahorr|\boff\b|\bover\b|month|monat|\/ ?(?:mo|kg|l|100)|\d ?x\b|\bexcl?\b|\bex\.? (?:tax|vat)|^\W*\+/i;
const OTHER_PRODUCTS =
  /related|similar|recommend|upsell|cross-?sell|carousel|recently|sponsor|sidebar|footer|(?<![a-z])(?:nav|aside|menu)(?![a-z])/i;
const SIGN =
  /\p{Sc}|\b[A-Z]{3}(?![A-Za-z])|^\D{0,6}\d[\d\s.,]*(?:[.,]-)? ?(?:zł|kč|kr|ft|lei|tl|руб|р\.|б\.р|грн|тг|лв|円|元|원)|^(?:rs|rp|rm|kr)\.? ?\d/iu;
const MONEY =
  /\p{Sc}|\b(?:EUR|USD|GBP|CHF|CAD|AUD|PLN|SEK)|(?<!\p{L})(?:zł|kč|kr|ft|lei|tl|руб|р\.|грн|тг|лв|rs|rp)(?!\p{L})|[円元원]/iu;
const CARD = /^(?:li|article) |card|tile|item|product/i;
const SURE_CARD = /^(?:li|article) |card|tile/i;
const LEADS_AWAY = /^(?!#|javascript:)./;
/** Further from the title than so many characters, a text is seldom about the product. */
export const NEAR = 1500;
/** A price is a few short texts. */
const [MAX_LENGTH, MAX_NODES] = [45, 24];

const named = ({ attributes }: Node): string =>
  `${attributes.class ?? ''} ${attributes.id ?? ''} ${attributes['data-testid'] ?? ''}`;

/** Whether an element shows another page's product: it is a small item, whose heading, first words, or picture and name, lead there. */
function isCard(page: Page, element: Node): boolean {
  if (element.last - element.order > 150 || page.length(element) > 400 || !isCalled(element, CARD)) return false;
  const links = element.elements.filter(
    ({ name, attributes }) => name === 'a' && LEADS_AWAY.test(attributes.href ?? ''),
  );
  const isHeading = (link: Node) =>
    headingLevel(link.parent!.name) > 0 || headingLevel(link.firstChild?.name ?? '') > 0;
  const isTwice = (link: Node, at: number) =>
    page.length(link) > 0 && link.attributes.href === links[at - 1]?.attributes.href;
  const leads = (link: Node) =>
    page.length(link) > 0 && page.offset(link) === page.offset(element) && isCalled(element, SURE_CARD);
  return links.some((link, at) => isHeading(link) || isTwice(link, at) || leads(link));
}

/** By row, 1 within what shows other products or is no part of the product's own description. */
export function elsewhereOf(page: Page, title: Node | undefined): Uint8Array {
  const marks = new Uint8Array(page.tree.table.size);
  for (const element of page.elements) {
    const { order, last, name, attributes } = element;
    if (marks[order] || last - order < 2 || (title && order <= title.order && title.order <= last)) continue;
    const isLink = name === 'a' && LEADS_AWAY.test(attributes.href ?? '');
    if (isLink || isCard(page, element) || (last - order > 12 && isCalled(element, OTHER_PRODUCTS)))
      marks.fill(1, order, last + 1);
  }
  return marks;
}

export interface Shown {
  readonly page: Page;
  readonly title: Node | undefined;
  readonly elsewhere: Uint8Array;
}

/** How many characters lie between the title and an element. What comes before the title counts for more. */
function distance({ page, title }: Shown, element: Node): number {
  const gap = page.offset(element) - (title ? page.offset(title) : 0);
  return gap < 0 ? -gap * 4 : Math.max(0, gap - (title ? page.length(title) : 0));
}

/** Cents are often raised or small, with no separator in the text. */
function priceText(page: Page, { order, last }: Node): string {
  const pieces = page.texts.slice(order, last + 1).filter((text) => text !== undefined);
  if (pieces.length === 1) return oneLine(pieces[0]!);
  return pieces
    .map(oneLine)
    .join('\n')
    .replace(
      /(\d)\n?([.,]?)\n(\d\d)(?![\d%.,])/,
      (_, whole, mark, cents) => `${whole}${mark}${mark ? '' : ','}${cents}`,
    )
    .replace(/\n(?=[.,]\d)/, '')
    .replaceAll('\n', ' ');
}

const isSum = (text: string): boolean => MONEY.test(text) && /\d/.test(text);

/** Whether a child says more than its parent: it has all the text, or a sum whose cents do not follow outside it. */
function hasOwnSum(page: Page, child: Node, whole: string): boolean {
  const text = child.kind === 'element' ? priceText(page, child) : '';
  return text === whole || (isSum(text) && !(/\d$/.test(text) && /^[.,]\d\d/.test(whole.split(text)[1] ?? '')));
}

/** Every price on the page, the likeliest first. */
export function shownPrices(shown: Shown, locale: string | undefined): ShownPrice[] {
  const { page, elsewhere } = shown;
  const found: (ShownPrice & { kind: string })[] = [];
  let doneTo = 0;
  for (const element of page.elements) {
    const { order, last } = element;
    const length = page.length(element);
    if (order <= doneTo || length === 0 || length > MAX_LENGTH || last - order > MAX_NODES) continue;
    if (!page.hasDigit(element) || (elsewhere[order] && distance(shown, element) > NEAR)) continue;
    const text = priceText(page, element);
    const hasSign = MONEY.test(text) && SIGN.test(text);
    if (!hasSign && !(PRICE.test(named(element)) && /^[\d\s.,-]+$|^\d[\d\s.,]*[.,]\d\d ?\p{L}{1,3}\.?$/u.test(text)))
      continue;
    const own = page.ownText(element);
    if (!isSum(own) && element.children.some((child) => hasOwnSum(page, child, text))) continue;
    // No shop's price has three decimals, so such digits are thousands.
    const whole = parsePrice(text) ?? parsePrice(text, { locale: /\d\.\d{3}/.test(text) ? 'de' : 'en' });
    const price = whole ?? (MONEY.test(own) ? parsePrice(own) : null);
    if (!price || price.amount <= 0) continue;
    if (whole) doneTo = last;
    const holders = above(element, 4).filter((at) => page.length(at) < 160);
    const near = holders.filter((at) => page.length(at) <= length + 14);
    const names = holders.map(named).join(' ');
    const before = page.before(element);
    const label = `${before.length < 30 ? before : ''} ${text.replace(/\p{Sc}?\s?\d.*/u, '')}`.trim();
    const isOld =
      OLD_LABEL.test(label) ||
      [...near, ...(whole ? element.elements.filter((at) => page.length(at) > 0) : [])].some(
        (at) => /^(?:s|del|strike)$/.test(at.name) || OLD.test(`${named(at)} ${at.attributes.style ?? ''}`),
      );
    const score =
      2 +
      (PRICE.test(named(element)) ? 2 : PRICE.test(names) ? 1.5 : 0) +
      (NOW.test(near.map(named).join(' ')) || near.some(({ name }) => name === 'ins') ? 1 : 0) -
      (OTHER_SUM.test(holders.slice(0, 3).map(named).join(' ')) ? 2.5 : 0) -
      (OTHER_WORDS.test(text) || (before.endsWith(':') && OTHER_WORDS.test(label)) ? 3 : 0) -
      (text.replace(/[^\p{L}]/gu, '').length > 12 ? 1.5 : 0) -
      (BEFORE_TAX.test(holders.slice(0, 3).map(named).join(' ')) ? 4 : 0) -
      (hasSign ? 0 : 1) -
      (elsewhere[order] ? 3 : 0) -
      Math.log2(1 + distance(shown, element) / 300);
    const kind = above(element, 3)
      .map(({ name, attributes }) => `${name}.${attributes.class ?? ''}`)
      .join(' ');
    found.push({
      amount: price.amount,
      currency: parsePrice(text.replace(/\d[\d.,]*/, '1'), { locale })?.currency ?? null,
      offset: page.offset(element),
      isOld,
      score,
      kind,
    });
  }
  // Many different prices in one kind of place are those of a list's products.
  const amounts = new Map<string, Set<number>>();
  for (const { kind, amount } of found) (amounts.get(kind) ?? amounts.set(kind, new Set()).get(kind)!).add(amount);
  return found
    .map((price) => ({ ...price, score: price.score - (amounts.get(price.kind)!.size > 2 ? 3 : 0) }))
    .sort((a, b) => b.score - a.score);
}

const BUY_MARKUP =
  /add[-_ .]?(?:to)?[-_ .]?(?:cart|basket|bag)|(?:cart|basket)[-_/]add|buy[-_ ]?(?:now|button|btn|product)|(?:btn|button)[-_]?(?:cart|buy)/i;
const BUY_WORDS =
  /^(?:add to (?:\w+ )?(?:cart|basket|bag|trolley)|buy(?: it)?(?: now)?$|in den (?:warenkorb|einkaufswagen)|(?:jetzt )?kaufen|ajouter au panier|acheter|a[ñg]\w+ (?:al|a la) (?:carr|cesta|bolsa)|comprar|adicionar ao|aggiungi al carrello|acquista|in winkel|(?:dodaj )?do koszyka|(?:\p{L}+ )?do košíka?u?|(?:\p{L}+ )?v košarico|köp|kjøp|læg i kurv|sepete ekle|kosárba|(?:добавить )?в корзину|купит[ьи]|カートに|加入购物车|장바구니)/iu;

/** The buttons that buy something, and whether they are those of a list's products. */
export function buyButtons({ page, elsewhere }: Shown): { own: Node[]; isListing: boolean } {
  const kinds = new Map<string, Node[]>();
  for (const element of page.elements
    .filter(({ name }) => name === 'a' || name === 'button' || name === 'form')
    .concat(page.tree.elementsNamed('input'))) {
    const { name, attributes } = element;
    if (elsewhere[element.parent!.order]) continue;
    if (name === 'input' && !/^(?:submit|button|image)$/.test(attributes.type ?? '')) continue;
    const text = name === 'form' || page.length(element) > 40 ? '' : (attributes.value ?? '') + page.text(element);
    if (!BUY_WORDS.test(text) && !BUY_MARKUP.test(`${named(element)} ${attributes.name} ${attributes.action}`))
      continue;
    const kind = `${name} ${attributes.class?.replace(/\d+/g, '')}`;
    (kinds.get(kind) ?? kinds.set(kind, []).get(kind)!).push(element);
  }
  const groups = [...kinds.values()];
  const own = groups.filter(({ length }) => length <= 2).flat();
  return { own, isListing: groups.some(({ length }) => length > 2) };
}

const SOLD_OUT =
  /out of stock|sold out|(?:currently|temporarily) unavailable|^unavailable|no longer available|not (?:available|in stock)\W*$|ausverkauft|nicht (?:mehr )?(?:verfügbar|lieferbar|auf lager|vorrätig)|rupture de stock|épuisé|indisponible|agotado|sin stock|no disponible|esgotado|indisponível|esaurito|non disponibile|uitverkocht|niet (?:op voorraad|leverbaar)|niedostępny|vyprodáno|vypredané|slut i lager|udsolgt|utsolgt|tükendi|stokta yok|нет в наличии|немає в наявності|在庫切れ|売り切れ|缺货|품절/i;
const IN_STOCK =
  /^(?:\w+: )?(?:only \d+ left )?in stock|auf lager|sofort lieferbar|en stock|em estoque|disponibilità immediata|op voorraad|skladem|i lager|^(?:есть )?в наличии|在庫あり/i;

const STOCK =
  /^(?:(?:in )?stock|availab(?:le|ility)|(?:auf )?lager(?:bestand)?|bestand|verfügbar|voorraad|existencias|disponibles?|остаток)(?!\p{L})/iu;
const NONE_LEFT =
  /^(?:\p{L}+: )?0 (?:\p{L}+\.? )?(?:in stock|left|available|auf lager|verfügbar|en stock|op voorraad|disponibles)/iu;

/** What the short text nearest to the title says of the stock. */
export function shownStock(shown: Shown): boolean | undefined {
  const { page, elsewhere } = shown;
  const count = labelled(shown, STOCK);
  if (count && count.gap < NEAR && /^0(?![\d.,])/.test(count.value)) return false;
  let best: { inStock: boolean; gap: number } | undefined;
  for (const element of page.elements) {
    if (page.pieces(element) !== 1 || page.length(element) > 50 || elsewhere[element.order]) continue;
    const gap = distance(shown, element);
    if (gap > NEAR || gap >= (best?.gap ?? Infinity) || element.last - element.order > MAX_NODES) continue;
    const text = page.text(element);
    // One size may be sold out while the others are not.
    const isOut =
      (SOLD_OUT.test(text) || NONE_LEFT.test(text)) &&
      !above(element, 3).some((at) => isCalled(at, /^label|swatch|variant|(?<!-)size|option/i));
    if (isOut || (IN_STOCK.test(text) && !SOLD_OUT.test(text))) best = { inStock: !isOut, gap };
  }
  return best?.inStock;
}

/** The value beside the nearest label that matches, as in `SKU: 12` or a table's row. */
export function labelled(shown: Shown, label: RegExp): { value: string; gap: number } | undefined {
  const { page, elsewhere } = shown;
  const { table } = page.tree;
  let best: { value: string; gap: number } | undefined;
  let waiting: number | undefined;
  for (let row = 0; row < table.size; row++) {
    const written = page.texts[row];
    if (written === undefined) continue;
    const text = written.trim();
    const match = text.length < 80 && !elsewhere[row] ? label.exec(text) : null;
    const rest = (match ? text.slice(match[0].length) : text).replace(/^[\s:：#.\p{Cf}]+/u, '');
    if (rest && (match ? /^\s*[:：#.]|^\s+\S*\d\S*$/.test(text.slice(match[0].length)) : waiting !== undefined)) {
      const gap = distance(shown, page.tree.node(table.parent(row)));
      if (rest.length < 60 && gap < (best?.gap ?? Infinity)) best = { value: rest, gap };
    }
    waiting = rest ? undefined : match ? row : waiting;
  }
  return best;
}
