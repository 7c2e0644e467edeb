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
