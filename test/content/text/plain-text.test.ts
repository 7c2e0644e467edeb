import { expect, test } from 'vitest';
import { Selection } from '../../../lib/index.ts';
import { page } from '../page.ts';

test.each([
  ['<h1>Title</h1><p>One\n  two <b>three</b>.</p><div>a</div><div>b</div>', 'Title\n\nOne two three.\n\na\nb'],
  ['a<br>b <br> <br>c', 'a\nb\n\nc'],
  ['<ul><li>a<ul><li>b</ul><li>c</ul>', 'a\nb\nc'],
  ['<table><tr><th>a<th> b <tr><td><p>1</p><td><td><div>3</div></table>', 'a\tb\n1\t\t3'],
  ['<p>x</p><pre>\n  a\n\n\tb\n</pre><p>y</p>', 'x\n\n  a\n\n\tb\n\ny'],
  ['un<span>broken</span> <i> word</i>', 'unbroken word'],
  ['<h2>Title<a class="headerlink" href="#t">¶</a></h2>', 'Title'],
  ['<title>t</title><style>p{}</style>a<script>x</script><template>t</template><noscript>n</noscript>b', 'ab'],
  ['<p hidden>a<p style="color: red; DISPLAY : none">b<p style="visibility:hidden">c<p>d<dialog>e</dialog>', 'd'],
  ['<svg><title>icon</title></svg><select><option>a</select><input value=b><iframe>c</iframe>d<!-- e -->', 'd'],
])('the text of %j', (html, text) => {
  expect(page(html).toText()).toBe(text);
});

test('any selection has text: elements, text nodes, attributes and what an XPath computed', () => {
  const root = Selection.parse('<title>T</title><ul><li id=a>one <b>1</b><li hidden>two</ul><script>x</script>');
  expect(root.css('li').toText()).toBe('one 1\ntwo');
  expect(root.css('title, script').toText()).toBe('T');
  expect(root.css('b::text').toText()).toBe('1');
  expect(root.css('li::attr(id)').toText()).toBe('a');
  expect(root.xpath('name(//li)').toText()).toBe('li');
  expect(root.css('missing').toText()).toBe('');
});
