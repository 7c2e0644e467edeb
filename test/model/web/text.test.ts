import { percentEncodeAfterEncoding } from '@exodus/bytes/whatwg.js';
import { expect, test } from 'vitest';
import { markupOf } from '../../../lib/model/web/sniff.ts';
import { decodeBody } from '../../../lib/model/web/text.ts';
import { resolveUrl, urlProblem } from '../../../lib/model/web/url.ts';

const bytes = (text: string) => Buffer.from(text, 'latin1');
const TEA = '\xf7\xe0\xe9';

test.for([
  ['gb2312', '\x80\xc5\x5f', '€臺'],
  ['GB18030', '\x94\x39\xfc\x36', '😀'],
  ['big5', '\x88\x62\xa4\xa4', 'Ê̄中'],
  ['x-sjis', '\x87\x40\xb1', '①ｱ'],
  ['euc-jp', '\xad\xa1\xa4\xa2', '①あ'],
  ['iso-2022-jp', '\x1b$B$"\x1b(B', 'あ'],
  ['ks_c_5601-1987', '\x8c\x63', '똠'],
  ['koi8-r', '\xde\xc1\xca', 'чай'],
  ['cp866', '\xe7\xa0\xa9', 'чай'],
  ['us-ascii', '\x93\x80', '“€'],
  ['iso-8859-9', '\x80\xf0', '€ğ'],
  ['utf8', '\xc3\xa9\xff', 'é\ufffd'],
])('the label %s decodes as in a browser', ([label, body, text]) => {
  expect(decodeBody(bytes(body), `text/html; charset=${label}`).text).toBe(text);
});

test.for([
  ['a quoted label', 'text/html;Charset="Windows-1251"', TEA, 'windows-1251'],
  ['a repeated header', 'text/html, text/html; charset=cp1251', TEA, 'windows-1251'],
  ['a byte order mark over the header', 'text/html; charset=gbk', '\xef\xbb\xbfa', 'utf-8'],
  ['a UTF-16 byte order mark', 'text/html', '\xff\xfea\0', 'utf-16le'],
  ['the header over a meta', 'text/html; charset=koi8-r', '<meta charset=gbk>', 'koi8-r'],
  ['a meta when the header names nothing known', 'text/html; charset=none', '<meta charset=gbk>', 'gbk'],
  ['a meta with no header', undefined, '<META CHARSET="sjis"/>', 'shift_jis'],
  [
    'a meta after a long head',
    'text/html',
    `<script>${' '.repeat(3000)}'<meta charset=big5>'</script><meta charset=gbk>`,
    'gbk',
  ],
  ['no meta in a comment', 'text/html', '<!-- <meta charset=gbk> -->', 'utf-8'],
  ['UTF-8 for a meta that claims UTF-16', 'text/html', '<meta charset=utf-16>', 'utf-8'],
  ['no meta in JSON', 'application/json', '"<meta charset=gbk>"', 'utf-8'],
  [
    'an XML declaration',
    'application/rss+xml',
    `\n<?xml version='1.0' encoding='cp1251'?><a>${TEA}</a>`,
    'windows-1251',
  ],
  ['an XML declaration in HTML', 'text/html', '<?xml version="1.0" encoding="euc-jp"?><html>', 'euc-jp'],
  ['UTF-8 for a readable declaration of UTF-16', 'text/xml', '<?xml version="1.0" encoding="utf-16"?>', 'utf-8'],
  ['no meta in a script', 'text/html', '<script>"<meta charset=big5>"</script><meta charset=gbk>', 'gbk'],
  ['a meta after 100 KB of style', 'text/html', `<style>${' '.repeat(100_000)}</style><meta charset=gbk>`, 'gbk'],
  ['no meta in XHTML', 'application/xhtml+xml', '<html><meta charset="gbk"/>', 'utf-8'],
  ['the last of two headers', 'text/html;charset=koi8-r, text/html;charset=gbk', '', 'gbk'],
  ['the first of two headers if the last has none', 'text/html;charset=gbk, text/html', '', 'gbk'],
  ['no other parameter for the charset', 'text/html;xcharset=big5;a="charset=big5,";charset=gbk', '', 'gbk'],
  ['a meta under a type that says nothing', '*/*', '<meta charset=gbk>', 'gbk'],
  ['UTF-16 from a declaration with no mark', 'text/xml', '<\0?\0x\0m\0l\0', 'utf-16le'],
  ["HTML's default for undeclared bytes that are not UTF-8", 'text/html', 'caf\xe9', 'windows-1252'],
  ['UTF-8 when nothing is declared', 'text/html', '\xc3\xa9', 'utf-8'],
] as const)('takes %s', ([, type, body, encoding]) => {
  expect(decodeBody(bytes(body), type).encoding).toBe(encoding);
});

test.for([
  ['/чай?q=чай#чай', 'windows-1251', '/%D1%87%D0%B0%D0%B9?q=%F7%E0%E9#%D1%87%D0%B0%D0%B9'],
  ['?q=表', 'shift_jis', '/a?q=%95\\'],
  ['?q=中&r=%41', 'gbk', '/a?q=%D6%D0&r=%41'],
  ['?q=中', 'windows-1252', '/a?q=%26%2320013%3B'],
  [' ?q=é\né \n', 'windows-1252', '/a?q=%E9%E9'],
  ['?q=é', 'utf-16le', '/a?q=%C3%A9'],
  ['#é?é', 'windows-1252', '/a?old#%C3%A9?%C3%A9'],
])('the link %j on a page in %s', ([href, encoding, expected]) => {
  expect(resolveUrl(href, 'http://site.test/a?old', encoding)?.href).toBe(`http://site.test${expected}`);
});

test('a host that is too long for DNS makes a URL invalid, and a long path does not', () => {
  expect(urlProblem(`http://${'a.'.repeat(130)}test/`)).toContain('not a valid URL');
  expect(urlProblem(`http://a.test/${'a.'.repeat(130)}`)).toBeUndefined();
});

test.for([
  ['windows-1251', 'Библиотека открыта каждый день, кроме понедельника.'],
  ['koi8-r', 'Библиотека открыта каждый день, кроме понедельника.'],
  ['gbk', '图书馆每周一休息。新书已经到了。'],
  ['big5', '圖書館每週一休息。新書已經到了。'],
  ['euc-kr', '도서관은 월요일마다 쉽니다.'],
  ['euc-jp', '図書館は月曜日が休みです。'],
  ['shift_jis', '図書館は月曜日が休みです。'],
  ['windows-1250', 'Příliš žluťoučký kůň úpěl ďábelské ódy'],
  ['windows-1252', 'It’s “only” £5 at the café'],
  ['windows-1252', 'La città è più bella'],
  ['windows-1256', 'المكتبة مغلقة يوم الاثنين'],
  ['windows-874', 'ห้องสมุดปิดทุกวันจันทร์'],
])('undeclared %s is guessed, however late the text begins', ([encoding, words]) => {
  const encoded = percentEncodeAfterEncoding(encoding, words, '');
  const text = encoded.replace(/%(..)/g, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  for (const type of ['text/html', 'text/plain', 'text/xml', undefined])
    expect(decodeBody(bytes(`<p>${'<br>\n'.repeat(60_000)}${text}</p>`), type).text.slice(-200)).toContain(words);
});

test.for<[string, Buffer]>([
  ['text/html charset=utf-8', Buffer.from('Warning: no such file<br>')],
  ['application/xml', Buffer.from('<!DOCTYPE html [<!ENTITY co "Co">]><html></html>')],
  ['application/xml', Buffer.from('\ufeff<?xml version="1.0"?><html></html>', 'utf16le')],
])('a page of the type %s is found, as in Chromium (%#)', ([type, body]) => {
  expect(markupOf(type, body)).toBe('html');
});

test('one bad byte does not make UTF-8 another encoding', () => {
  const body = Buffer.concat([Buffer.from('<p>Größe '), bytes('\xff')]);
  expect(decodeBody(body, 'text/html').text).toBe('<p>Größe \ufffd');
});
