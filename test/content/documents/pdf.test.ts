import { expect, test } from 'vitest';
import { type Line, makePdf } from '../../support/pdf.ts';
import { page, URL_OF_PAGE } from '../page.ts';

const REPORT: Line[][] = [
  [
    ['Orb webs', 20, 750],
    ['A web is built in an hour, and re-', 10, 700],
    ['newed each night.', 10, 688],
    ['# Not <b>markup</b>', 10, 650],
    ['1', 10, 30],
  ],
  [
    ['Silk', 14, 750],
    ['Silk is stronger than steel.', 10, 700],
    ['2', 10, 30],
  ],
  [
    ['It stretches too.', 10, 700],
    ['It is light.', 10, 650],
    ['3', 10, 30],
  ],
];
const INFO = `/Title (Webs) /Author (Ann Lee) /Subject (How webs are made) /CreationDate (D:20240305143000+01'00')`;

test.each(['application/pdf', 'application/octet-stream'])(
  'a PDF sent as %s has text, Markdown and metadata',
  (type) => {
    const response = page(makePdf(REPORT, INFO), type);
    expect(response.content()).toEqual({
      title: 'Webs',
      text: 'Orb webs\n\nA web is built in an hour, and renewed each night.\n\n# Not <b>markup</b>\n\nSilk\n\nSilk is stronger than steel.\n\nIt stretches too.\n\nIt is light.',
      markdown: expect.stringMatching(/^# Orb webs\n\nA web .*\n\n\\# Not \\<b>markup\\<\/b>\n\n## Silk\n/),
      author: 'Ann Lee',
      published: '2024-03-05T14:30:00+01:00',
      language: 'en-GB',
      description: 'How webs are made',
      canonical: null,
    });
    expect(response.chunks({ minSize: 0 }).map(({ url }) => url)).toEqual([
      `${URL_OF_PAGE}#page=1`,
      `${URL_OF_PAGE}#page=2`,
    ]);
    expect(response.body.length).toBeGreaterThan(0);
  },
);

const HASH = `<${'ab'.repeat(32)}>`;

test.each([
  ['pdf has no text', makePdf([[]])],
  [
    'encrypted pdf',
    makePdf(REPORT, '', `/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${HASH} /U ${HASH} >>`),
  ],
  ['invalid pdf', makePdf(REPORT).subarray(0, 60)],
])('a PDF that cannot be read fails with the reason "%s", and the next is read', (reason, bytes) => {
  expect(() => page(bytes, 'application/pdf').content()).toThrow(expect.objectContaining({ reason }));
  expect(page(makePdf(REPORT), 'application/pdf').content().title).toBe('Orb webs');
});

const markdownOf = (lines: Line[]) => page(makePdf([lines]), 'application/pdf').toMarkdown();

test('a table is the same whether it is drawn by rows or by columns', () => {
  const rows = [
    ['Part', 'Mass', 'Note'],
    ['Bolt', '12', 'a|b'],
    ['Nut', '', 'Loose'],
    ['Pin', '3', 'Fixed'],
  ];
  const cells = rows.flatMap((row, y) => row.map((text, x): Line => [text, 10, 700 - 12 * y, 50 + 100 * x]));
  for (const drawn of [cells, cells.toSorted((a, b) => a[3]! - b[3]!)])
    expect(markdownOf(drawn)).toBe(
      '| Part | Mass | Note |\n| --- | --- | --- |\n| Bolt | 12 | a\\|b |\n| Nut |  | Loose |\n| Pin | 3 | Fixed |',
    );
});

test('a cell of two lines stays one cell, and a list is no table', () => {
  const table: Line[] = [
    ['Name', 10, 700],
    ['Use', 10, 700, 200],
    ['Orb', 10, 680],
    ['weaver', 10, 668],
    ['Catches', 10, 680, 200],
    ['flies', 10, 668, 200],
    ['Wolf', 10, 648],
    ['Hunts', 10, 648, 200],
  ];
  expect(markdownOf(table)).toContain('| Orb weaver | Catches flies |\n| Wolf | Hunts |');
  expect(
    markdownOf(
      [1, 2, 3].flatMap((n): Line[] => [
        [`${n}.`, 10, 700 - 20 * n],
        ['Step', 10, 700 - 20 * n, 80],
      ]),
    ),
  ).not.toContain('|');
});

test('three columns are read one after another, between a heading and a last line', () => {
  const line = (x: number, y: number): Line => [`some words of line ${x}${y} go on`, 10, 700 - 12 * y, 50 + 150 * x];
  const body = [0, 1, 2, 3].flatMap((y) => [0, 1, 2].map((x) => line(x, y)));
  const markdown = markdownOf([['Heading 1', 20, 750], ...body, [`Ends ${'and ends '.repeat(9)}99`, 10, 600]]);
  expect(markdown.match(/\d+/g)!.join(' ')).toBe('1 00 01 02 03 10 11 12 13 20 21 22 23 99');
});

test('a raised digit stays apart from its number, and letters that are each printed twice come once', () => {
  expect(
    markdownOf([
      ['About 10', 10, 700],
      ['6', 7, 704, 90.2],
    ]),
  ).toBe('About 10⁶');
  const letters = ['1', '0', '0', '5'].flatMap((digit, at) =>
    [0, 0.3].map((shift): Line => [digit, 10, 700, 50 + 5.56 * at + shift]),
  );
  expect(markdownOf(letters)).toBe('1005');
});
