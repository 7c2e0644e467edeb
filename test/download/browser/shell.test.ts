import { expect, test } from 'vitest';
import { lookAt } from '../../../lib/content/shell.ts';

const SCRIPT = '<script src="/main.js"></script>';
const ARTICLE = `<h1>Otters</h1><p>${'They hold hands while they sleep. '.repeat(20)}</p>`;

test.each([
  '<noscript>You need to enable JavaScript to run this app.</noscript><div id="root"></div>',
  '<app-root></app-root>',
  '<header><h1>Shop</h1></header><main><div class="spinner"></div>Loading...</main><footer>© Shop</footer>',
])('%s is blank', (html) => {
  expect(lookAt(html + SCRIPT)).toMatchObject({ hasScripts: true, isBlank: true });
});

test('a whole page gives no ground for doubt, though it has empty places for widgets', () => {
  const look = lookAt(`${ARTICLE}<div id="cookie-banner"></div><div class="clear"></div>${SCRIPT}`);
  expect(look).toMatchObject({ isBlank: false, holes: [], doubts: [] });
});

test('the empty places of one template have the same names on each of its pages', () => {
  const holes = [12, 345].map((n) => lookAt(`${ARTICLE}<div id="reviews-${n}"></div><table><tbody></table>`).holes);
  expect(holes).toEqual(Array(2).fill(['div#reviews-0', 'tbody']));
});

test('data in a script element is no script', () => {
  expect(lookAt('<script type="application/ld+json">{}</script>').hasScripts).toBe(false);
});
