// Weighs what a page states of its product against what it shows.
import type { ParsedObject } from '../../base/json.ts';
import { structuredData } from '../data/structured.ts';
import type { Node } from '../dom/tree.ts';
import { imageUrl } from '../text/targets.ts';
import { oneLine } from '../text/walk.ts';
import { Page, type Source, webUrl } from './page.ts';
import {
  buyButtons,
  elsewhereOf,
  labelled,
  NEAR,
  type Shown,
  type ShownPrice,
  shownPrices,
  shownStock,
} from './shown-product.ts';
import { asGtin, fromOpenGraph, fromSchema, fromScripts, likenessTo, type Offer } from './stated-product.ts';

/** The product that a page is about. What the page does not tell is null. */
export interface Product {
  name: string;
  /** What a buyer pays now. */
  price: number | null;
  /** The ISO 4217 code. */
  currency: string | null;
  /** The shop's own code for it. */
  sku: string | null;
  /** Whether it can be ordered. */
  inStock: boolean | null;
  brand: string | null;
  gtin: string | null;
  image: string | null;
  url: string;
}

const SKU =
  /^(?:sku|(?:product|item|article|stock|catalog(?:ue)?) ?(?:code|number|no|id|#)|art(?:ikel)?[.-]* ?(?:nr|nummer|no)|bestellnummer|c[óo]d(?:igo|ice|e)? (?:del? |do )?(?:produ[ct]+o|prodotto|articolo|produit)|k[oó]d (?:produktu|tovaru|zboží)|varenummer|артикул|код товар[ау]|商品番号|货号)(?!\p{L})/iu;
/** This may as well be the maker's code, or a coupon's. */
const SOME_CODE = /^(?:r[ée]f(?:[ée]rence|erencia|erência)?|[ck][óo]d(?:igo|ice|e)?|šifra|код|品番)(?!\p{L})/iu;
const GTIN = /^(?:gtin|ean|upc|isbn|barcode)(?:-?1[34])?(?!\p{L})/iu;
const BRAND = /^(?:brand|manufacturer|marke|hersteller|marque|marca|merk|marka|бренд|производитель)(?!\p{L})/iu;
/** Below this, a price that is shown may as well be another product's. */
const LIKELY = 0.5;
const SURE = 2.5;

/** The heading that has the product's name. */
function titleOf(page: Page, names: readonly string[]): Node | undefined {
  const likeness = likenessTo(names);
  let best: { element: Node; score: number } | undefined;
  for (const element of page.elements) {
    const isHeading = /^h[123]$/.test(element.name) || element.attributes.itemprop === 'name';
    if (!isHeading || page.length(element) === 0 || page.length(element) > 400 || element.last - element.order > 60)
      continue;
    const text = page.text(element);
    const score = likeness(text) * (1 + Math.min(text.length, 40) / 40) + (element.name === 'h1' ? 1 : 0);
    if (score > (names.length > 0 && element.name === 'h1' ? 1.3 : 0.99) && score > (best?.score ?? 0))
      best = { element, score };
  }
  const [name = ''] = names;
  // Some shops have no headings.
  const beginsTitle = (at: Node) =>
    page.pieces(at) === 1 &&
    page.length(at) > name.length / 3 &&
    page.length(at) <= name.length &&
    at.last - at.order < 4 &&
    name.startsWith(page.text(at));
  return (
    best?.element ??
    page.elements.find(beginsTitle) ??
    page.elements.find((at) => at.name === 'h1' && page.length(at) > 0)
  );
}

/** The canonical URL, if it plainly names the same product and the same variant of it. */
function ownUrl({ root, url }: Source): string {
  const link = root.tree.elementsNamed('link').find(({ attributes }) => attributes.rel === 'canonical');
  const [here, there] = [URL.parse(url), URL.parse(webUrl(root, link?.attributes.href) ?? '')];
  if (!here || !there || here.hash || here.host !== there.host) return url;
  const [last, otherLast] = [here, there].map(({ pathname }) => pathname.split('/').findLast(Boolean));
  const losesId = [...here.searchParams].some(
    ([key, value]) =>
      /^(?!.*(?:cl|sess(?:ion)?_?)id).*id$|^p$|variant|sku|product|item|colou?r|size/i.test(key) &&
      there.searchParams.get(key) !== value,
  );
  return last === otherLast && !losesId ? there.href : url;
}

/** A code in the URL that a form on the page sends or that it shows alone, and a long number that ends the path. */
function codesInUrl({ root, url }: Source, { page, elsewhere }: Shown): { sent?: string; last?: string } {
  const path = URL.parse(url)?.pathname ?? '';
  const tokens = new Set(path.split(/[^a-z\d]+/i).filter((token) => token.length > 4 && /\d/.test(token)));
  const numbers = new Set(path.match(/\d{6,}/g));
  const sent = root.tree.elementsNamed('input').find(({ attributes }) => tokens.has(attributes.value ?? ''));
  const alone =
    numbers.size > 0 ? page.texts.find((text, row) => text && !elsewhere[row] && numbers.has(text.trim())) : undefined;
  return {
    sent: sent?.attributes.value ?? alone?.trim(),
    last: /(?<!\d)\d{6,}(?=(?:\.\w+|\/)?$)/.exec(path.slice(-60))?.[0],
  };
}

function codeBeside(shown: Shown, label: RegExp): { code?: string; isNear: boolean } {
  const { value = '', gap = NEAR } = labelled(shown, label) ?? {};
  return { code: /^(?=.*\d)[\p{L}\d][\p{L}\d_./-]{2,39}$/u.exec(value)?.[0], isNear: gap < NEAR };
}

/** Of a product's variants or sellers: the one at this URL, or the one whose price is shown, or the cheapest to be had. */
function chooseOffer(
  offers: readonly Offer[],
  prices: readonly ShownPrice[],
  { root, url }: Source,
): Offer | undefined {
  const priced = offers.filter(({ price }) => price !== undefined);
  const here = priced.filter((offer) => webUrl(root, offer.url) === url);
  const choice = (here.length > 0 ? here : priced).toSorted(
    (a, b) => Number(a.inStock === false) - Number(b.inStock === false) || a.price! - b.price!,
  );
  const amounts = new Set(choice.map(({ price }) => price));
  const shown = prices.find(({ amount, isOld }) => !isOld && amounts.has(amount));
  return choice.find(({ price }) => price === shown?.amount) ?? choice[0];
}

/** The stated price holds unless the page shows it as the old one, its digits as thousands, or plainly another instead. */
function settlePrice(stated: number | undefined, prices: readonly ShownPrice[]): number | undefined {
  const best = prices.find(({ isOld, score }) => !isOld && score > LIKELY);
  if (stated === undefined) return best?.amount;
  const same = prices.filter(({ amount }) => amount === stated);
  if (same.length === 0 && prices.some(({ amount }) => amount === Math.round(stated * 1000)))
    return Math.round(stated * 1000);
  const [shown] = same;
  if (best && best.score > SURE + 1 && (shown?.score ?? 0) <= LIKELY) return best.amount;
  if (!best || !shown || best.amount >= stated) return stated;
  // A style sheet may do the striking out.
  const isOutdone = Math.abs(best.offset - shown.offset) < 25 && best.score > shown.score + 0.5;
  return shown.isOld || isOutdone ? best.amount : stated;
}

/** A country's domain tells whose dollar or crown is meant. A page's language does not: many say `en-US` wherever they are. */
function localeOf({ url }: Source): string | undefined {
  const country = /\.([a-z]{2})$/.exec(URL.parse(url)?.hostname ?? '')?.[1];
  return country && country !== 'co' ? `en-${country}` : undefined;
}

/** The product that a page is about, or null. */
export function product(source: Source & { readonly jsonLd: ParsedObject[] }): Product | null {
  const { root, jsonLd } = source;
  const page = new Page(root.tree);
  const data = structuredData(root, jsonLd);
  const tags = data.find((object) => object['@type'] === 'OpenGraph') ?? {};
  const graph = fromOpenGraph(tags);
  const names = [oneLine(root.tree.elementsNamed('title')[0]?.text ?? ''), graph.name ?? ''].filter(Boolean);
  const title = titleOf(page, names);
  const heading = title && page.text(title);
  const schema = fromSchema(data, heading ? [heading, ...names] : names);
  const { stated } = schema;
  const name = stated?.name ?? heading ?? graph.name;
  if (!name) return null;

  const shown: Shown = { page, title, elsewhere: elsewhereOf(page, title) };
  const locale = localeOf(source);
  const prices = shownPrices(shown, locale);
  const buttons = buyButtons(shown);
  const said = shownStock(shown);
  const own = codeBeside(shown, SKU);
  const code = own.code ?? codeBeside(shown, SOME_CODE).code;
  const inUrl = codesInUrl(source, shown);
  const hasPrice = prices.some(({ isOld, score }) => !isOld && score > LIKELY);
  const isTagged = typeof tags.type === 'string' && /^(?:og:)?product(?:\.item)?$/i.test(tags.type);
  const offers = stated?.offers ?? [];
  // A listing may describe itself as one product, to have its rating shown by search engines.
  const isStated = stated && (buttons.own.length > 0 || !buttons.isListing || stated.sku !== undefined || hasPrice);
  const signs = [
    hasPrice,
    buttons.own.length > 0,
    said !== undefined,
    (code ?? inUrl.sent) !== undefined,
    isTagged,
    prices.some(({ isOld, score }) => !isOld && score > SURE),
    graph.offers[0]!.price !== undefined,
  ];
  const needed = schema.isListing || (buttons.isListing && buttons.own.length === 0) ? 3 : 2;
  const count = signs.filter(Boolean).length;
  if (!isStated && count === 0) return null;

  const needsMore = !offers.some(({ price }) => price) || !(stated?.sku ?? code);
  const script = needsMore ? fromScripts(root.tree, name) : undefined;
  if (!isStated && count + Number(script !== undefined) < needed) return null;
  const lesser = [...graph.offers, ...(script?.offers ?? [])];
  const offer = chooseOffer(offers, prices, source) ?? chooseOffer(lesser, prices, source);
  const known = offer?.inStock ?? [...offers, ...lesser].find(({ inStock }) => inStock !== undefined)?.inStock ?? said;
  // A page with nothing to sell still shows the prices of other things.
  const price = settlePrice(offer?.price, known === false ? prices.filter(({ score }) => score > SURE) : prices);
  const shownIn = prices.find(({ amount, currency }) => amount === price && currency)?.currency;
  const pressed = buttons.own.filter((button) => button.name !== 'form');
  const canBuy =
    pressed.length > 0 ? pressed.some(({ attributes }) => attributes.disabled === undefined) : price !== undefined;
  // Structured data often has a key of the shop's database where the page shows the code that buyers know.
  const isVariant = offer?.sku !== stated?.sku && webUrl(root, offer?.url) === source.url;
  const skus = [
    own.isNear && !isVariant ? own.code : undefined,
    offer?.sku,
    stated?.sku,
    inUrl.sent,
    code,
    script?.sku,
    stated?.code,
    graph.code,
    inUrl.last,
  ];
  const picture = title && page.elements.find((at) => at.name === 'img' && at.attributes.alt?.trim() === name);
  return {
    name,
    price: price ?? null,
    currency:
      price === undefined
        ? null
        : ((price === offer?.price ? offer.currency : undefined) ?? shownIn ?? offer?.currency ?? null),
    sku: skus.find((sku) => sku && !sku.includes(' ')) ?? offer?.sku ?? stated?.sku ?? null,
    inStock: known ?? (canBuy || null),
    brand: stated?.brand ?? graph.brand ?? script?.brand ?? labelled(shown, BRAND)?.value ?? null,
    gtin: stated?.gtin ?? asGtin(labelled(shown, GTIN)?.value) ?? null,
    image:
      webUrl(root, stated?.image) ??
      webUrl(root, graph.image) ??
      (picture && imageUrl(picture, root.tree.resolve)) ??
      null,
    url: ownUrl(source),
  };
}
