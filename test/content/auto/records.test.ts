import { expect, test } from 'vitest';
import { page } from '../page.ts';

const times = (count: number, make: (n: number) => string) => Array.from({ length: count }, (_, n) => make(n)).join('');
const MENU = `<nav><ul>${times(40, (n) => `<li><a href="/c/${n}">Department ${n}</a></li>`)}</ul></nav>`;
const records = (html: string) => page(MENU + html).records();
const url = (path: string) => `https://example.com${path}`;

test('cards in the rows of a grid are one list, with null for what a card lacks', () => {
  const card = (n: number) => `<div class="card ${n % 2 ? 'odd' : 'even'}"><a href="/p/${n}"><img src="/${n}.jpg"></a>
    <h3><a href="/p/${n}">Lamp ${n}</a></h3>${n === 1 ? '<del>€30.00</del>' : ''}<span class="price">€2${n}.00</span>
    <p>Colour: red ${n}</p><a href="/cart?add=${n}"><button>Add to cart</button></a></div>`;
  expect(records(times(2, (row) => `<div class="row">${times(3, (n) => card(row * 3 + n))}</div>`))).toEqual(
    [0, 1, 2, 3, 4, 5].map((n) => ({
      url: url(`/p/${n}`),
      image: url(`/${n}.jpg`),
      title: `Lamp ${n}`,
      price: `€2${n}.00`,
      old_price: n === 1 ? '€30.00' : null,
      Colour: `red ${n}`,
    })),
  );
});

test("a table's fields are named by its headings, and one called url leaves the link alone", () => {
  const rows = times(3, (n) => `<tr><td>A v. B${n}<td>${n ? `2020-01-0${n}` : ''}<td><a href="/${n}.pdf">PDF</a>`);
  expect(records(`<table><tr><th>Case<th>Date filed<th>url${rows}</table>`)).toEqual(
    [0, 1, 2].map((n) => ({
      url: url(`/${n}.pdf`),
      Case: `A v. B${n}`,
      'Date filed': n ? `2020-01-0${n}` : null,
      url_2: 'PDF',
    })),
  );
});

test('a heading and the paragraph after it are one record', () => {
  const html = times(
    4,
    (n) => `<h2><a href="/n/${n}">The news of day number ${n}</a></h2><p class="summary">It rained ${n} mm.</p>`,
  );
  expect(records(`<main>${html}</main>`)[3]).toEqual({
    url: url('/n/3'),
    title: 'The news of day number 3',
    summary: 'It rained 3 mm.',
  });
});

test('a link that records share is not their own, and repeated values are joined', () => {
  const quote = (n: number) => `<div class="quote"><span class="saying">A thing that was well said, number ${n}.</span>
    <a class="author" href="/who/${n % 2}">Writer ${n % 2}</a><div>${times(1 + (n % 2), (t) => `<a class="topic" href="/t/${t}">t${t}</a>`)}</div></div>`;
  expect(records(times(8, quote))[1]).toEqual({
    url: null,
    saying: 'A thing that was well said, number 1.',
    author: 'Writer 1',
    topic: 't0, t1',
  });
});

test('a menu and prose are no list', () => {
  expect(records(`<h1>About</h1>${times(8, () => `<p>${'We make lamps by hand. '.repeat(9)}</p>`)}`)).toEqual([]);
  expect(page('').records()).toEqual([]);
});

test('markup nested thousands deep is read', () => {
  const deep = page(`${'<div><a href="?page=2">1 €</a>'.repeat(4000)}`);
  expect([deep.records(), deep.product()]).toEqual([[], null]);
});

test('a table of a few short cells is a list, and a cell that spans is in each of its rows', () => {
  const rows = '<tr><td rowspan=2>FR<td>Paris<td>21<tr><td>Lyon<td>5<tr><td>ES<td colspan=2>n/a';
  expect(records(`<table><tr><th>Land<th>City<th>Size${rows}</table>`)).toEqual([
    { url: null, Land: 'FR', City: 'Paris', Size: '21' },
    { url: null, Land: 'FR', City: 'Lyon', Size: '5' },
    { url: null, Land: 'ES', City: 'n/a', Size: null },
  ]);
});

test.for<[string, string, object]>([
  [
    'two rows of headings',
    '<tr><th rowspan=2>Town<th colspan=2>Men<th>Women<tr><th>Young<th>Old<th>Old',
    { Town: 'T1', Young: '11', 'Men Old': '21', 'Women Old': 'yes' },
  ],
  [
    'headings that are only bold',
    '<tr><td><b>Town</b><td><b>A</b><td><b>B</b><td><b>Open</b>',
    { Town: 'T1', A: '11', B: '21', Open: 'yes' },
  ],
])("a table with %s names its fields by them, and a section's heading is no record", ([, head, first]) => {
  const rows = times(3, (n) => `<tr><td>T${n + 1}<td>1${n + 1}<td>2${n + 1}<td><img alt="yes" src="/y.png">`);
  const found = records(`<table>${head}${rows}<tr><td colspan=4>The south${rows}</table>`);
  expect([found.length, found[0]]).toEqual([6, { url: null, ...first }]);
});

test.for([
  ['$12<sup>99</sup>', '$12.99'],
  ['$1,299<small>00</small>', '$1,299.00'],
  ['1.299<span class="cents">95</span> €', '1.299,95 €'],
  ['$12.<sup>99</sup>', '$12.99'],
  ['$12.50<sup>14</sup>', '$12.5014'],
  ['10<sup>23</sup>', '1023'],
])('the price %s reads as %s', ([html, text]) => {
  const list = page(
    `<ul>${times(4, (n) => `<li><h3><a href="/${n}">Oak lamp ${n}</a></h3><p class="price">${html}</p>`)}</ul>`,
  );
  expect([list.records()[0]!.price, list.extract({ price: '.price' }).price]).toEqual([text, text]);
});
