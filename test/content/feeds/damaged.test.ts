import fc from 'fast-check';
import { expect, test } from 'vitest';
import { csvRows } from '../../../lib/content/feeds/csv-rows.ts';
import { decodedPieces } from '../../../lib/content/feeds/pieces.ts';
import { sitemapEntries } from '../../../lib/content/feeds/sitemap-entries.ts';
import { Selection } from '../../../lib/content/select/selection.ts';
import { RequestError } from '../../../lib/model/request/errors.ts';
import { inPieces, mutated, pieceSizes } from '../../support/mutated.ts';

const XML_SCRAPS = `< > </ /> " ' & &# <!-- <![CDATA[ ]]> <? <! <b> </b> <url> </url> <loc> <item> </item> \r\n`.split(
  ' ',
);
const A = 'https://a.test';

/** What a reader gives, and then the reason why it stops if it does. Any other error is a crash. */
async function drain(values: Iterable<unknown> | AsyncIterable<unknown>): Promise<unknown[]> {
  const all: unknown[] = [];
  try {
    for await (const value of values) all.push(value);
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    all.push(error.reason);
  }
  return all;
}

function* links(pieces: Iterable<string>) {
  for (const item of Selection.stream(pieces, 'item')) yield item.xpath('link/text()').get();
}

function* locs(pieces: Iterable<string>) {
  for (const { loc } of sitemapEntries(pieces, A)) yield loc;
}

const KINDS = [
  {
    name: 'sitemap',
    read: locs,
    entry: (n: number) => `<url><loc>${A}/${n}</loc><x:link href="/${n}?a&amp;b"/><lastmod>2024</lastmod></url>\r\n`,
    file: (entries: string) => `<?xml version="1.0"?><urlset>${entries}</urlset>`,
  },
  {
    name: 'feed',
    read: links,
    entry: (n: number) => `<item id='${n}'><link>${A}/${n}</link><title><![CDATA[a <b>]]></title></item>\r\n`,
    file: (entries: string) => `<rss><channel>${entries}</channel></rss>`,
  },
];

test.for(KINDS)(
  'a damaged $name gives the same however it is split, and never crashes',
  async ({ read, entry, file }) => {
    const damaged = mutated(fc.constant(file([1, 2, 3].map(entry).join(''))), XML_SCRAPS);
    const property = fc.asyncProperty(damaged, pieceSizes, async (text, sizes) => {
      expect(await drain(read(inPieces(text, sizes)))).toEqual(await drain(read([text])));
      Selection.parse(text, 'xml').getAll();
    });
    await fc.assert(property, { seed: 1, numRuns: 1000 });
  },
);

test.for(KINDS)('damage within one entry of a $name loses no other', async ({ read, entry, file }) => {
  const scraps = XML_SCRAPS.filter((scrap) => !/url|item/.test(scrap));
  const [, start, inner, end] = /^(<.*?>)(.*)(<.*>)/.exec(entry(2))!;
  const property = fc.asyncProperty(mutated(fc.constant(inner!), scraps), async (bad) => {
    const found = await drain(read([file(`${entry(1)}${start}${bad}${end}${entry(3)}<!-- last -->${entry(4)}`)]));
    expect(found).toEqual(expect.arrayContaining([1, 3, 4].map((n) => `${A}/${n}`)));
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
});

test('a damaged CSV gives the same however it is split, and never crashes', async () => {
  const sound = fc.constant('name;price\r\n"a ""b""";1 \r\nc;2\r\n"d\ne";3\r\n');
  const property = fc.asyncProperty(
    mutated(sound, ['"', ';', ',', '\n', '\r', ' ']),
    pieceSizes,
    async (text, sizes) => {
      const read = (pieces: string[]) => drain(csvRows(pieces, {}, () => {}));
      expect(await read(inPieces(text, sizes))).toEqual(await read([text]));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test.for(['<', '<a ', '<a b="', '<!--', '<![CDATA[</i>', '<?', '<!"', '</a', '&'])(
  '200,000 of %j end',
  async (scrap) => {
    const text = `<urlset><url><loc>/a</loc></url>${scrap.repeat(200_000)}`;
    expect((await drain(locs(inPieces(text, [65_536]))))[0]).toBe(`${A}/a`);
  },
);

test.for(KINDS)('an endless $name gives entries as it goes', ({ read, entry, file }) => {
  let made = 0;
  const endless = {
    *[Symbol.iterator]() {
      yield file('|').split('|')[0]!;
      for (made = 0; ; made++) yield entry(made);
    },
  };
  let taken = 0;
  for (const _ of read(endless)) if (++taken === 10_000) break;
  expect(made - taken).toBeLessThan(3000);
});

test.for(['utf-8', 'utf-16le'])('a character that two pieces of %s share is whole', (encoding) => {
  const text = `a${'😀'.repeat(40_000)}`;
  expect([...decodedPieces(Buffer.from(text, encoding as 'utf-8'), encoding)].join('')).toBe(text);
});
