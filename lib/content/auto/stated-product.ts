// What a page tells machines of its product: structured data, and the data in its scripts.
import { isPlainObject, type ParsedJson, type ParsedObject } from '../../base/json.ts';
import { parsePrice } from '../data/numbers.ts';
import { scriptData } from '../data/script-data.ts';
import { typesOf, withNested } from '../data/structured.ts';
import { decodeHtmlText } from '../dom/decode.ts';
import type { Tree } from '../dom/tree.ts';
import { oneLine } from '../text/walk.ts';

export interface Offer {
  readonly price?: number;
  readonly currency?: string;
  readonly inStock?: boolean;
  readonly sku?: string;
  readonly url?: string;
}

export interface Stated {
  readonly name?: string;
  readonly sku?: string;
  /** Another code, which some shops use as their SKU. */
  readonly code?: string;
  readonly brand?: string;
  readonly gtin?: string;
  readonly image?: string;
  readonly offers: readonly Offer[];
}

type Json = ParsedJson | undefined;

const objectsIn = (value: Json): ParsedObject[] =>
  [value].flat().filter((one): one is ParsedObject => isPlainObject(one));

function textIn(value: Json, inner = 'name'): string | undefined {
  const [first] = [value].flat();
  const own = isPlainObject(first) ? (first[inner] ?? first['@value']) : first;
  if (typeof own !== 'string' && typeof own !== 'number') return undefined;
  const text = oneLine(String(own));
  return /^(?:null|undefined|n\/a|)$/i.test(text) ? undefined : text;
}

/** Shops often leave entities in their JSON. */
function nameIn(value: Json): string | undefined {
  const text = textIn(value);
  return text && decodeHtmlText(text, 'p');
}

function amountIn(value: Json): number | undefined {
  const text = textIn(value) ?? '';
  const amount = /^\d+(?:\.\d+)?$/.test(text) ? Number(text) : parsePrice(text)?.amount;
  // Shops write 0 where they have no price.
  return amount !== undefined && amount > 0 ? amount : undefined;
}

function stockIn(value: Json): boolean | undefined {
  if (typeof value === 'boolean') return value;
  const text = (textIn(value, '@id') ?? '').replace(/[\s_-]/g, '');
  if (/outofstock|soldout|discontinued|^oos$/i.test(text)) return false;
  return /instock|limited|onlineonly|instoreonly|preorder|presale|backorder|madetoorder/i.test(text) || undefined;
}

function currencyIn(value: Json): string | undefined {
  return /^[A-Z]{3}$/.exec(textIn(value)?.toUpperCase() ?? '')?.[0];
}

/** The digits, if they are a GTIN with the right check digit. */
export function asGtin(text: string | undefined): string | undefined {
  const digits = text?.replace(/[ -]/g, '') ?? '';
  if (!/^(?:\d{8}|\d{12,14})$/.test(digits) || Number(digits) === 0) return undefined;
  const sum = Array.from(digits).reduce(
    (total, digit, at) => total + Number(digit) * ((digits.length - at) % 2 ? 1 : 3),
    0,
  );
  return sum % 10 === 0 ? digits : undefined;
}

function offersOf(product: ParsedObject): Offer[] {
  const outer = objectsIn(product.offers ?? product.Offers);
  const all = outer.flatMap((offer) => (objectsIn(offer.offers).length > 0 ? objectsIn(offer.offers) : [offer]));
  return (all.length > 0 ? all : [product]).map((offer) => {
    const terms = objectsIn(offer.priceSpecification).find(
      ({ priceType }) => !/list|strike|srp/i.test(textIn(priceType) ?? ''),
    );
    return {
      price: amountIn(offer.price) ?? amountIn(terms?.price) ?? amountIn(offer.lowPrice),
      currency: currencyIn(offer.priceCurrency ?? terms?.priceCurrency ?? outer[0]?.priceCurrency),
      inStock: stockIn(offer.availability ?? outer[0]?.availability),
      sku: textIn(offer.sku ?? product.sku),
      url: textIn(offer.url ?? product.url),
    };
  });
}

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** Tells what share of a name's words a page's titles have. */
export function likenessTo(titles: readonly string[]): (name: string | undefined) => number {
  const known = new Set(titles.flatMap(wordsOf));
  return (name = '') => {
    const words = wordsOf(name);
    return words.filter((word) => known.has(word)).length / (words.length || 1);
  };
}

const PRODUCT = /^(?:Product(?:Group|Model)?|IndividualProduct|Vehicle|Car)$/i;
const OTHERS = [
  'itemListElement',
  'isRelatedTo',
  'isSimilarTo',
  'isAccessoryOrSparePartFor',
  'itemReviewed',
  'hasVariant',
];

/** The product that the page is about, as schema.org describes it. `isListing` if it describes several and is about none. */
export function fromSchema(
  data: readonly ParsedObject[],
  titles: readonly string[],
): { stated?: Stated; isListing?: boolean } {
  const objects = withNested(data);
  const others = new Set(withNested(objects.flatMap((object) => OTHERS.flatMap((key) => objectsIn(object[key])))));
  const all = objects.filter((object) =>
    typesOf(object).some((type) => PRODUCT.test(type) || (type === 'Book' && object.offers)),
  );
  const likeness = likenessTo(titles);
  const names = new Set(all.filter((one) => !others.has(one)).map(({ name }) => nameIn(name)));
  const ranked = all
    .filter((one) => !others.has(one))
    .map((object) => ({ object, name: nameIn(object.name), share: likeness(nameIn(object.name)) }))
    .sort((a, b) => b.share - a.share || (b.name?.length ?? 0) - (a.name?.length ?? 0));
  const [best] = ranked;
  const isOwn = best && (names.size > 2 ? best.share > 0.85 : best.share >= 0.4 || !best.name || titles.length === 0);
  if (!isOwn) return { isListing: all.length > 2 };
  // A page may describe its product twice, as in JSON-LD and in microdata.
  const same = ranked
    .filter(({ name, share }) => name === best.name || (names.size <= 2 && (!name || share === best.share)))
    .map(({ object }) => object);
  const first = (read: (object: ParsedObject) => string | undefined) => same.map(read).find(Boolean);
  return {
    stated: {
      name: best.name,
      sku: first(({ sku }) => textIn(sku)),
      code: first(({ productID, mpn }) => textIn(productID ?? mpn)?.replace(/^\w+:/, '')),
      brand: first(({ brand, manufacturer }) => nameIn(brand ?? manufacturer)),
      gtin: first((one) =>
        ['gtin', 'gtin13', 'gtin12', 'gtin14', 'gtin8', 'isbn'].map((key) => asGtin(textIn(one[key]))).find(Boolean),
      ),
      image: first(({ image }) => textIn(image, 'url') ?? textIn(image, 'contentUrl')),
      offers: same.flatMap((one) => [one, ...objectsIn(one.hasVariant)]).flatMap(offersOf),
    },
  };
}

export function fromOpenGraph(tags: ParsedObject): Stated {
  const tag = (name: string): Json => tags[`product:${name}`] ?? tags[name];
  const price = amountIn(tag('sale_price:amount')) ?? amountIn(tag('price:amount'));
  return {
    name: nameIn(tags.title),
    code: textIn(tag('retailer_item_id')),
    brand: nameIn(tag('brand')),
    image: textIn(tags.image),
    offers: [{ price, currency: currencyIn(tag('price:currency')), inStock: stockIn(tag('availability')) }],
  };
}

const STATE_NAMES = ['__INITIAL_STATE__', '__PRELOADED_STATE__', 'dataLayer.push', 'product'];

/** The object in a script that has the product's name and a price or a SKU. */
export function fromScripts(tree: Tree, name: string): Stated | undefined {
  const values = tree.elementsNamed('script').flatMap((script): Json[] => {
    if (script.attributes.type !== 'application/json' || !/price|sku/i.test(script.text)) return [];
    try {
      return [JSON.parse(script.text) as ParsedJson];
    } catch {
      return [];
    }
  });
  const found = withNested([...values, ...STATE_NAMES.map((state) => scriptData(tree, state))].flatMap(objectsIn)).find(
    (object) => (object.price ?? object.sku) !== undefined && textIn(object.name ?? object.title) === name,
  );
  if (!found) return undefined;
  const written = found.salePrice ?? found.price;
  const [money] = objectsIn(written);
  const amount = money ? (money.amount ?? money.value) : written;
  const currency = currencyIn(found.currency ?? money?.currency ?? money?.currencyCode);
  // A whole number that stands alone may be in cents.
  const price = /^\d+$/.test(textIn(amount) ?? '') && !currency ? undefined : amountIn(amount);
  const inStock = stockIn(found.inStock ?? found.available ?? found.availability);
  return { sku: textIn(found.sku), brand: nameIn(found.brand ?? found.vendor), offers: [{ price, currency, inStock }] };
}
