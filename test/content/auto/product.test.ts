import { expect, test } from 'vitest';
import { page } from '../page.ts';

const URL = 'https://shop.example/lamp/oak';
const product = (html: string, url = URL) => page(`<title>Oak lamp | Shop</title>${html}`, undefined, url).product();
const ld = (fields: object) =>
  `<script type="application/ld+json">${JSON.stringify({ '@type': 'Product', name: 'Oak lamp', ...fields })}</script>`;
const [H1, BUY] = ['<h1>Oak lamp</h1>', '<button>Add to cart</button>'];

test('structured data gives every field', () => {
  const offers = { price: '24.50', priceCurrency: 'EUR', availability: 'https://schema.org/OutOfStock' };
  expect(
    product(H1 + ld({ sku: 'L-4', brand: { name: 'Lux' }, gtin13: '4006381333931', image: ['/4.jpg'], offers })),
  ).toEqual({
    name: 'Oak lamp',
    price: 24.5,
    currency: 'EUR',
    sku: 'L-4',
    inStock: false,
    brand: 'Lux',
    gtin: '4006381333931',
    image: 'https://shop.example/4.jpg',
    url: URL,
  });
});

test('what is shown gives them too, and a GTIN with a wrong check digit is left out', () => {
  const html = `${H1}<p class="price">24,50 €</p>${BUY}<p>SKU: L-4</p><table><tr><th>Brand<td>Lux<tr><th>EAN<td>4006381333932</table>`;
  expect(product(html)).toMatchObject({
    price: 24.5,
    currency: 'EUR',
    sku: 'L-4',
    inStock: true,
    brand: 'Lux',
    gtin: null,
  });
});

test.each([
  ['a struck price', '<p class="price"><del>€30.00</del> <ins>€24.50</ins></p>', 24.5],
  [
    'a stated price that is struck',
    `${ld({ offers: { price: 30 } })}<p class="price"><s>€30.00</s> <b>€24.50</b></p>`,
    24.5,
  ],
  ['raised cents', '<p class="price">€24<sup>50</sup></p>', 24.5],
  ['postage and a saving', '<p>Shipping €4.00</p><p>Save €5.50</p><p class="price">€24.50</p>', 24.5],
  ['a price before tax', '<p class="price-ex-vat">€20.00</p><p class="price">€24.50</p>', 24.5],
  ['variants', `${ld({ offers: [{ price: 19 }, { price: 24.5 }] })}<p>€24.50</p>`, 24.5],
  ['thousands stated as decimals', `${ld({ offers: { price: '24.990' } })}<p class="price">$24.990</p>`, 24_990],
  ['a stated price that is out of date', `${ld({ offers: { price: 19 } })}<p class="price">€24.50</p>`, 24.5],
  ['a stated price beside a sum that is not called one', `${ld({ offers: { price: 24.5 } })}<p>€3.00</p>`, 24.5],
  ['an unknown currency', '<p class="price">24,50 Kn</p>', 24.5],
  ['a script', '<script type="application/json">{"p":{"name":"Oak lamp","price":"24.50"}}</script>', 24.5],
  ["only other products' prices", `${ld({})}<a href="/ash"><b>Ash lamp</b><b>€9.00</b></a>`, null],
])('the price, given %s', (_, html, price) => {
  expect(product(H1 + html + BUY)?.price).toBe(price);
});

test.each([
  ['a key in the data and a code that is shown', `${ld({ sku: '9001' })}<p>Product code: L-4</p>`, URL, 'L-4'],
  ["the maker's reference", `${ld({ sku: 'L-4' })}<p>Reference: QB737</p>`, URL, 'L-4'],
  ['nothing but a reference', `${ld({})}<p>Reference: QB737</p>`, URL, 'QB737'],
  [
    'the variant at this URL',
    `${ld({ sku: 'L', offers: { sku: 'L-4', price: 5, url: URL } })}<p>SKU: L-1</p>`,
    URL,
    'L-4',
  ],
  [
    'a number of the URL that is shown',
    `${ld({})}<p>Advert <b>278526</b></p>`,
    'https://shop.example/a278526/oak',
    '278526',
  ],
  ['a number of the URL that is not', ld({}), 'https://shop.example/a278526/oak', null],
])('the SKU, given %s', (_, html, url, sku) => {
  expect(product(H1 + html + BUY, url)?.sku).toBe(sku);
});

test('a price that is shown in place of the stated one has its own currency', () => {
  const stated = ld({ offers: { price: 19, priceCurrency: 'GBP' } });
  expect(product(`${H1}${stated}<p class="price">€24.50</p>`)).toMatchObject({ price: 24.5, currency: 'EUR' });
});

test('a dollar has no currency unless the domain tells whose it is', () => {
  const html = `${H1}<p class="price">$5.00</p><p>Sold out</p>`;
  expect(product(html)).toMatchObject({ currency: null, inStock: false });
  expect(product(html, 'https://shop.example.au/oak')?.currency).toBe('AUD');
});

test.each([
  ['/sale/oak?utm_source=x', '/lamp/oak', '/lamp/oak'],
  ['/lamp/oak?variant=2', '/lamp/oak', '/lamp/oak?variant=2'],
  ['/lamp/oak', '/', '/lamp/oak'],
])('%s with the canonical URL %s is %s', (path, canonical, own) => {
  const found = product(`<link rel="canonical" href="${canonical}">${H1}${ld({})}`, `https://shop.example${path}`);
  expect(found?.url).toBe(`https://shop.example${own}`);
});

test.each([2, 6])('a listing of %i products is not about one', (count) => {
  const card = (n: number) =>
    `<li><h3><a href="/${n}">Lamp ${n}</a></h3><p class="price">€2${n}.00</p><p>In stock</p>${BUY}</li>`;
  expect(
    page(
      `<title>Lamps</title><h1>Lamps</h1><ul>${Array.from({ length: count }, (_, n) => card(n)).join('')}</ul>`,
    ).product(),
  ).toBeNull();
});

test('an article that names a sum is not about a product', () => {
  expect(product(`${H1}<p>It once cost <b>€24.50</b>, which was a lot.</p>`)).toBeNull();
});

test.each([
  ['<p>Lager: 0 Stück</p>', false],
  ['<table><tr><th>In stock<td>0</table>', false],
  ['<p>0 items in stock</p>', false],
  ['<p>Stock: 10</p>', true],
  ['<p>20 in stock</p>', true],
])('a count tells whether it is in stock: %s', (html, inStock) => {
  expect(product(`${H1}<p class="price">24,50 €</p>${html}${BUY}`)).toMatchObject({ inStock });
});

test.each(['li', 'div class="card"'])("a listing's last page, with one %s, is no product", (tag) => {
  const card = `<${tag}><a href="/lamp/ash">Ash lamp</a> <span class="price">€24.50</span>${BUY}</${tag.split(' ')[0]}>`;
  expect(product(`<h1>Lamps</h1><ul>${card}</ul>`, 'https://shop.example/lamps?page=3')).toBeNull();
});
