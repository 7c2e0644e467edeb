import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { serialize } from '../../../lib/content/dom/serialize.ts';
import { plainTagEnd } from '../../../lib/content/dom/plain-tags.ts';
import { read } from '../../../lib/content/parser/reader.ts';
import { TreeBuilder } from '../../../lib/content/parser/tree-builder.ts';
import { Selection } from '../../../lib/content/select/selection.ts';

vi.mock('../../../lib/content/dom/plain-tags.ts', { spy: true });

function events(html: string): unknown[] {
  const seen: unknown[] = [];
  read(html, false, {
    wantsText: true,
    open: (name, attributes) => seen.push(['open', name, Object.entries(attributes())]),
    close: (name) => seen.push(['close', name]),
    text: (text) => seen.push(['text', text]),
    comment: (text) => seen.push(['comment', text]),
  });
  return seen;
}

const scrap = fc.constantFrom(
  ...'<>/="\' \n\t\f\v\u00a0&;-!?ax'.split(''),
  '&amp;',
  '<!--',
  '-->',
  '<![CDATA[',
  ']]>',
  '</',
);
const junk = fc.array(scrap, { maxLength: 3 }).map((scraps) => scraps.join(''));
const name = fc.constantFrom('a', 'A', 'p', 'h1', 'br', 'x-y', 'svg', 'title', 'SCRIPT', 'textarea', 'td', 'section');
const attribute = fc
  .tuple(fc.constantFrom(' ', '\n ', ''), fc.constantFrom('href', 'ID', 'a:b'), junk, fc.nat(3))
  .map(([space, key, value, form]) => space + key + ['', `=${value}`, `="${value}"`, `='${value}'`][form]);
const startTag = fc
  .tuple(name, fc.array(attribute, { maxLength: 3 }), fc.constantFrom('>', '>', ' >', '/>', ' />'))
  .map(([tag, attributes, end]) => `<${tag}${attributes.join('')}${end}`);
const endTag = name.map((tag) => `</${tag}>`);

test('plain tags are read as the tokenizer would read them', () => {
  let plainTags = 0;
  const property = fc.property(
    fc.array(fc.oneof(startTag, endTag, junk), { size: 'medium', maxLength: 20 }),
    (parts) => {
      const html = parts.join('');
      vi.mocked(plainTagEnd).mockReset();
      const withShortcut = events(html);
      plainTags += vi.mocked(plainTagEnd).mock.results.filter(({ value }) => value > 0).length;
      vi.mocked(plainTagEnd).mockReturnValue(0);
      expect(withShortcut).toEqual(events(html));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 3000 });
  expect(plainTags).toBeGreaterThan(3000);
});

test('a tree that keeps places in the source equals one that is given its text and attributes', () => {
  const property = fc.property(fc.array(fc.oneof(startTag, endTag, junk), { maxLength: 20 }), (parts) => {
    vi.mocked(plainTagEnd).mockReset();
    const given = new TreeBuilder(false);
    read(parts.join(''), false, {
      wantsText: true,
      open: (tag, attributes) => given.open(tag, attributes),
      close: () => given.close(),
      text: (text) => given.text(text),
      comment: (text) => given.comment(text),
      instruction: (target, text) => given.instruction(target, text),
    });
    expect(Selection.parse(parts.join('')).get()).toBe(serialize(given.tree.root));
  });
  fc.assert(property, { seed: 2, numRuns: 2000 });
});

test.each(['</p x', '<br /', '<a href="x'])('a page that ends in %s gives no text for it', (end) => {
  expect(events(`<p>a<i>b${end}`).filter((event) => (event as string[])[0] === 'text')).toEqual([
    ['text', 'a'],
    ['text', 'b'],
  ]);
});
