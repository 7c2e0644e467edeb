import { expect, test } from 'vitest';
import { isChallenge } from '../../lib/content/challenge.ts';

const LINKS = '<a href="/">Home</a>'.repeat(10);

test.for<[html: string, isOne: boolean]>([
  ['<title>Just a moment...</title>', true],
  ['<TITLE lang="en">\n Just a moment…</TITLE>', true],
  ['<title>Attention Required! | Cloudflare</title><a href="/">x</a>', true],
  ['<title>Making sure you&#39;re not a bot!</title>', true],
  ['<title>shop.example</title><script src="https://ct.captcha-delivery.com/c.js"></script>', true],
  [`<title>Just a moment</title>${LINKS}`, false],
  ['<title>Just a moment of silence</title>', false],
  ['<title>Contact</title><div class="g-recaptcha"></div>', false],
])('%j is a challenge: %s', ([html, isOne]) => {
  expect(isChallenge({ 'content-type': 'text/html' }, Buffer.from(html))).toBe(isOne);
});
