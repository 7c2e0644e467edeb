import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MAX_DEPTH } from '../../../lib/content/dom/markup.ts';
import { Selection } from '../../../lib/content/select/selection.ts';
import { page } from '../page.ts';

const body = (html, syntax?) => Selection.parse(html, syntax).css('body').get().slice(6, -7);

describe('the default tree', () => {
  test.each([
    ['<table><td><b>1<td>2<tr><td>3', '<table><td><b>1</b></td><td>2</td><tr><td>3</td></tr></table>'],
    ['<table><tr><td><div>1<th>2', '<table><tr><td><div>1</div></td><th>2</th></tr></table>'],
    [
      '<table><thead><tr><th>1<tbody><tr><td>2',
      '<table><thead><tr><th>1</th></tr></thead><tbody><tr><td>2</td></tr></tbody></table>',
    ],
    ['<table><td><table><td>1</table><td>2', '<table><td><table><td>1</td></table></td><td>2</td></table>'],
    ['<div><table><td>1</div>2</table>3', '<div><table><td>12</td></table>3</div>'],
    ['<ul><li><a>a<li>b<ul><li>c</ul><li>d', '<ul><li><a>a</a></li><li>b<ul><li>c</li></ul></li><li>d</li></ul>'],
    ['<dl><dt>a<dt>b<dd><p>c<dd>d', '<dl><dt>a</dt><dt>b</dt><dd><p>c</p></dd><dd>d</dd></dl>'],
    ['<p>a<p><i>b<p>c<div>d', '<p>a</p><p><i>b</i></p><p>c</p><div>d</div>'],
    ['<a>1<b>2<a>3', '<a>1<b>2</b></a><a>3</a>'],
    [
      '<select><option>a<optgroup><option>b<optgroup>',
      '<select><option>a</option><optgroup><option>b</option></optgroup><optgroup></optgroup></select>',
    ],
    ['a<br>b</br><DIV/>c</p>', 'a<br>b<br><div></div>c'],
    ['<aside><div>1</aside>2', '<aside><div>1</div></aside>2'],
    ['<h1><b>1</h2>2', '<h1><b>1</b></h1>2'],
    ['<ul><li><div>1</li><li><ol>2</li>3</ul>4', '<ul><li><div>1</div></li><li><ol>23</ol></li></ul>4'],
    ['<span><p>1</span>2</p></span>3', '<span><p>12</p></span>3'],
    ['<a><div>1</a></div>2', '<a><div>1</div></a>2'],
    ['<template><div>1</template>2', '<template><div>1</div></template>2'],
    ['<section><table><td>1</section>2</table>3', '<section><table><td>12</td></table>3</section>'],
    ['<body>a</body> b</html><p>c', 'a b<p>c</p>'],
    ['<svg><title>a<g></g></title><p>b', '<svg><title>a<g></g></title></svg><p>b</p>'],
    [
      'a<script>"<b>&amp;"</script><textarea><b>&amp;</textarea>',
      'a<script>"<b>&amp;"</script><textarea>&lt;b&gt;&amp;</textarea>',
    ],
    ['<input CHECKED a=1 a=2 b="&quot;&copy=\r\n">&nbsp;&copy', '<input checked a="1" b="&quot;&amp;copy=\n">\xa0©'],
  ])('%s', (html, expected) => expect(body(html)).toBe(expected));

  test.each([
    '<script><!--<script></script><a href=/no>--></script><a href=/yes>',
    '<script><!-- a --><script></script><a href=/yes>',
    '<script><!--><script></script><a href=/yes>',
    '<script x="\'"y><!-- a</SCRIPT ><a href=/yes>',
    '<style></styles><a href=/no></style/><a href=/yes>',
    '<p><![CDATA[ <a href=/no> <a href=/yes> ]]>',
    '<svg><![CDATA[ > <a href=/no> ]]></svg><a href=/yes>',
    '<a href=/yes></a><plaintext></plaintext><a href=/no>',
  ])('%s has the links that a browser finds', (html) => {
    for (const syntax of ['html', 'html5'] as const)
      expect(Selection.parse(html, syntax).css('a::attr(href)').getAll()).toEqual(['/yes']);
  });

  test('html, head and body are implied', () => {
    expect(Selection.parse('').get()).toBe('<html></html>');
    expect(Selection.parse('<title>t</title>x').get()).toBe('<html><head><title>t</title></head><body>x</body></html>');
  });

  test('attributes named like the properties of an object are ordinary', () => {
    const root = Selection.parse('<p __proto__=a></p><p constructor=b></p>');
    expect(root.css('[constructor]').length).toBe(1);
    expect(root.xpath('//p/@*').getAll()).toEqual(['a', 'b']);
    expect(root.xpath('//p[@toString or @__proto__]').length).toBe(1);
  });

  test('no text is lost from tag soup, and both parsers give a tree that can be queried', () => {
    const names = fc.constantFrom(...'html head body p b a li td tr table div form br svg select option'.split(' '));
    const piece = fc.oneof(
      names.map((name) => `<${name}>`),
      names.map((name) => `</${name}>`),
      names.map((name) => `<${name}/>`),
      fc.constantFrom('x', 'y', ' '),
    );
    const property = fc.property(fc.array(piece, { maxLength: 30, size: 'max' }), (pieces) => {
      const html = pieces.join('');
      const root = Selection.parse(html);
      expect(root.xpath('string(.)').get().replaceAll(' ', '')).toBe(html.replace(/<[^>]*>| /g, ''));
      expect(Selection.parse(html, 'html5').xpath('/html').length).toBe(1);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

test('end tags of blocks close what they do in a browser', () => {
  const names = fc.constantFrom(...'div span section aside h1 h2 ul blockquote x-y'.split(' '));
  const piece = fc.oneof(
    names.map((name) => `<${name}>`),
    names.map((name) => `</${name}>`),
    fc.constant('x'),
  );
  const property = fc.property(fc.array(piece, { maxLength: 20, size: 'max' }), (pieces) => {
    expect(body(`x${pieces.join('')}`)).toBe(body(`x${pieces.join('')}`, 'html5'));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

describe('html5', () => {
  test('what is in noscript is elements, and stays where it is', () => {
    const root = Selection.parse('<head><noscript><img src=a></noscript><title>b</title>', 'html5');
    expect(root.css('head noscript img::attr(src), head title::text').getAll()).toEqual(['a', 'b']);
  });

  test('gives the tree that a browser builds', () => {
    expect(body('<table>a<tr><td><b>1<td>2</tr>b</table><b><p>c</b>d', 'html5')).toBe(
      'ab<table><tbody><tr><td><b>1</b></td><td>2</td></tr></tbody></table><b></b><p><b>c</b>d</p>',
    );
  });

  test('the contents of a template and the names in SVG can be selected', () => {
    const root = Selection.parse('<template><p>a</p></template><svg viewBox=b><linearGradient id=c />', 'html5');
    expect(root.css('template p::text, svg::attr(viewBox), linearGradient::attr(id)').getAll()).toEqual([
      'a',
      'b',
      'c',
    ]);
  });

  test('formatting that would be copied into every paragraph is refused', () => {
    const html = `<p>${Array.from({ length: 1000 }, (_, i) => `<b a=${i}>`).join('')}${'<p>x'.repeat(10_000)}`;
    expect(() => Selection.parse(html, 'html5')).toThrow(expect.objectContaining({ reason: 'too many elements' }));
  });
});

describe.each(['html', 'html5', 'xml'] as const)('nesting in %s', (syntax) => {
  test.each(['<div>', '<b>', '<table><tr><td>'])('100,000 of %s are refused, with the limit', (tag) => {
    expect(() => Selection.parse(tag.repeat(100_000), syntax)).toThrow(
      expect.objectContaining({ reason: 'nested too deep', message: expect.stringContaining('5000') }),
    );
  });

  test('a page just within the limit can be queried and printed', () => {
    const root = Selection.parse(`${'<span>'.repeat(MAX_DEPTH - 2)}x`, syntax);
    expect(root.css('span span span::text').getAll()).toEqual(['x']);
    expect(root.xpath('//span/ancestor::span').length).toBe(MAX_DEPTH - 3);
    expect(root.get()).toContain('<span>x</span></span>');
  });
});

test('a page that is decoded part by part has the tree of its whole text', () => {
  const markup = [
    '<p>',
    '</p>',
    '<p class="',
    '<a href=',
    '<b',
    '</b',
    '<script>',
    '</script>',
    '<svg><![CDATA[',
    '<!--',
  ];
  const scraps = [
    ...markup,
    '-->',
    ']]>',
    '">',
    '>',
    '=',
    ' ',
    '\r',
    '&amp;',
    '&eacute',
    'É',
    '\u00a0',
    '\ufeff',
    '語',
  ];
  const bytes = fc.constantFrom(...scraps.map((scrap) => Buffer.from(scrap)), Buffer.of(0xe8), Buffer.of(0x85));
  const encoding = fc.constantFrom('utf-8', 'windows-1251', 'windows-1252');
  fc.assert(
    fc.property(fc.array(bytes, { maxLength: 25 }), encoding, (parts, charset) => {
      const response = page(Buffer.concat([Buffer.from(' '), ...parts]), `text/html; charset=${charset}`);
      const whole = Selection.parse(response.text);
      for (const query of ['.É', 'html']) expect(response.css(query).getAll()).toEqual(whole.css(query).getAll());
    }),
    { seed: 1, numRuns: 1500 },
  );
});

test('elements with the same start tag stay apart when one loses an attribute', () => {
  const root = Selection.parse('<p hidden class="é">a</p><p hidden class="é">b</p>');
  expect(root.toText()).toBe('');
  root.css('p::attr(hidden)').at(0).drop();
  expect([root.toText(), root.css('[hidden]::text').getAll()]).toEqual(['a', ['b']]);
  expect(page('<p class="é">a').css('.é').length).toBe(1);
});
