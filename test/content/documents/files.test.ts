import { expect, test } from 'vitest';
import { makeDocx, makeOffice, makeXlsx, relationships } from '../../support/office.ts';
import { page } from '../page.ts';

const file = (body: Uint8Array | string, name = 'file') =>
  page(body, 'application/octet-stream', `https://example.com/a/${name}`);
const run = (text: string, style = '') => `<w:r><w:rPr>${style}</w:rPr><w:t>${text}</w:t></w:r>`;
const paragraph = (inside: string, style = '') => `<w:p><w:pPr>${style}</w:pPr>${inside}</w:p>`;

test('a DOCX keeps its headings, lists, tables, links and notes, and not what was deleted or is hidden', () => {
  const item = (text: string, level: number) =>
    paragraph(run(text), `<w:numPr><w:ilvl w:val="${level}"/><w:numId w:val="1"/></w:numPr>`);
  const cell = (text: string, style = '') => `<w:tc><w:tcPr>${style}</w:tcPr>${paragraph(run(text))}</w:tc>`;
  const body = [
    paragraph(run('Webs'), '<w:pStyle w:val="Titre1"/>'),
    paragraph(
      `${run('&lt;b&gt; ')}<w:del>${run('old')}</w:del>${run('secret', '<w:vanish/>')}<w:hyperlink r:id="l">${run('silk')}</w:hyperlink><w:r><w:footnoteReference w:id="7"/></w:r>`,
    ),
    item('Spin', 0) + item('Fast', 1) + item('Wait', 0),
    `<w:tbl><w:tr>${cell('Kind')}${cell('Legs')}</w:tr><w:tr>${cell('Orb')}${cell('8', '<w:vMerge w:val="restart"/>')}</w:tr><w:tr>${cell('Wolf')}${cell('', '<w:vMerge/>')}</w:tr></w:tbl>`,
  ];
  const content = file(
    makeDocx(body.join(''), {
      'word/_rels/document.xml.rels': relationships({
        l: 'https://example.com/silk',
        styles: 's.xml',
        numbering: 'n.xml',
        footnotes: 'f.xml',
      }),
      'word/s.xml': '<styles><style styleId="Titre1"><name val="heading 1"/></style></styles>',
      'word/n.xml':
        '<numbering><abstractNum abstractNumId="0"><lvl ilvl="0"><start val="3"/><numFmt val="decimal"/></lvl></abstractNum><num numId="1"><abstractNumId val="0"/></num></numbering>',
      'word/f.xml': '<footnotes><footnote id="7"><p><r><t>Strong.</t></r></p></footnote></footnotes>',
      'core.xml': '<core><creator>Ann Lee</creator></core>',
    }),
  ).content();
  expect(content).toMatchObject({ title: 'Webs', author: 'Ann Lee' });
  expect(content.markdown!.split('\n\n')).toEqual([
    '# Webs',
    String.raw`\<b> [silk](https://example.com/silk)\[1\]`,
    '3. Spin\n   - Fast\n4. Wait',
    '| Kind | Legs |\n| --- | --- |\n| Orb | 8 |\n| Wolf | 8 |',
    String.raw`\[1\] Strong.`,
  ]);
});

test('a PPTX gives the slides that are shown in their order, each with its title first and its notes', () => {
  const shape = (type: string, text: string) =>
    `<sp><nvSpPr><nvPr><ph type="${type}"/></nvPr></nvSpPr><txBody><p><r><t>${text}</t></r></p></txBody></sp>`;
  const response = file(
    makeOffice({
      'ppt/presentation.xml': `<presentation xmlns:r="r"><sldIdLst>${['b', 'c', 'a'].map((id) => `<sldId id="1" r:id="${id}"/>`).join('')}</sldIdLst></presentation>`,
      'ppt/_rels/presentation.xml.rels': relationships({ a: 'a.xml', b: 'b.xml', c: 'c.xml' }),
      'ppt/_rels/a.xml.rels': relationships({ notesSlide: 'n.xml' }),
      'ppt/a.xml': `<sld>${shape('body', 'Point')}${shape('title', 'Last')}${shape('sldNum', '3')}</sld>`,
      'ppt/b.xml': `<sld>${shape('title', 'First')}</sld>`,
      'ppt/c.xml': `<sld show="0">${shape('title', 'Draft')}</sld>`,
      'ppt/n.xml': `<notes>${shape('body', 'Pause')}</notes>`,
    }),
  );
  expect(response.toMarkdown()).toBe('## First\n\n## Last\n\n- Point\n\n> Pause');
  expect(response.chunks({ minSize: 0 }).at(-1)!.url).toMatch(/#slide=3$/);
});

test("a PPTX keeps its charts' values, its formulas and what is struck out, and not its hidden shapes", () => {
  const shape = (runs: string, hidden = 0) =>
    `<sp><nvSpPr><cNvPr hidden="${hidden}"/></nvSpPr><txBody><p>${runs}</p></txBody></sp>`;
  const points = (...values: string[]) => values.map((v, at) => v && `<pt idx="${at}"><v>${v}</v></pt>`).join('');
  const series = (name: string, ...values: string[]) =>
    `<ser><tx><v>${name}</v></tx><cat>${points('East', 'West')}</cat><val><formatCode>0%</formatCode>${points(...values)}</val></ser>`;
  const power = '<m><sSup><e><r><t>10</t></r></e><sup><r><t>6</t></r></sup></sSup></m>';
  const response = file(
    makeOffice({
      'ppt/presentation.xml': '<presentation xmlns:r="r"><sldIdLst><sldId r:id="a"/></sldIdLst></presentation>',
      'ppt/_rels/presentation.xml.rels': relationships({ a: 'a.xml' }),
      'ppt/_rels/a.xml.rels': relationships({ c: 'c.xml' }),
      'ppt/a.xml': `<sld xmlns:r="r">${shape(`<r><rPr strike="sngStrike"/><t>20</t></r><r><t> now </t></r>${power}`)}
        ${shape('<r><t>Draft</t></r>', 1)}<graphicFrame><chart r:id="c"/></graphicFrame></sld>`,
      'ppt/c.xml': `<chartSpace><title><p><r><t>Share</t></r></p></title>${series('Q1', '0.2', '0.5')}${series('Q2', '', '0.25')}</chartSpace>`,
    }),
  );
  expect(response.toMarkdown()).toBe(
    '~~20~~ now 10⁶\n\nShare\n\n|  | Q1 | Q2 |\n| --- | --- | --- |\n| East | 20% |  |\n| West | 50% | 25% |',
  );
});

test('an XLSX gives each cell as it is shown, under its own heading', () => {
  const rows = `<row><c r="A1" t="s"><v>0</v></c><c r="B1" t="inlineStr"><is><t>Share</t></is></c><c r="XFD1" t="str"><v>Sum</v></c></row>
    <row><c r="A2" s="1"><v>45356</v></c><c r="XFD2"><f>0.1+0.2</f><v>0.30000000000000004</v></c></row><row><c r="B9" s="2"><v>0.125</v></c></row>`;
  const parts = {
    'xl/strings.xml': '<sst><si><r><t>D</t></r><r><t>ay</t></r><rPh><t>x</t></rPh></si></sst>',
    'xl/styles.xml':
      '<styleSheet><numFmts><numFmt numFmtId="164" formatCode="0.0%"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></styleSheet>',
  };
  expect(file(makeXlsx(rows, parts)).toMarkdown()).toBe(
    '## Stock\n\n| Day | Share | Sum |\n| --- | --- | --- |\n| 2024-03-05 |  | 0.3 |\n|  | 12.5% |  |',
  );
});

test('a file of Markdown keeps its structure, with absolute links and no script', () => {
  const source =
    '---\ntitle: "Webs"\n---\nSilk\n====\n\nSee [more](b.md).\n\n<script>x()</script>\n\n~~~sh\n# spin\n~~~\n';
  expect(file(source, 'a.md').content()).toMatchObject({
    title: 'Webs',
    markdown: '# Silk\n\nSee [more](https://example.com/a/b.md).\n\n```sh\n# spin\n```',
  });
  expect(file('# Not a heading', 'a.txt').toMarkdown()).toBe('\\# Not a heading');
});

test.each<[string, () => Uint8Array]>([
  ['invalid document', () => makeDocx('').subarray(0, 100)],
  ['invalid document', () => makeOffice({ 'other.xml': '<other/>' })],
  ['encrypted document', () => Buffer.from('d0cf11e0a1b11ae1', 'hex')],
  ['document too large', () => makeDocx(' '.repeat(65 << 20))],
  ['document too large', () => makeDocx('<w:p>'.repeat(300) + '</w:p>'.repeat(300))],
  [
    'document too large',
    () =>
      makeXlsx('<row><c t="s"><v>0</v></c></row>'.repeat(200), {
        'xl/strings.xml': `<sst><si><t>${'x'.repeat(1e5)}</t></si></sst>`,
      }),
  ],
])('a file that cannot be read fails with the reason "%s"', (reason, bytes) => {
  expect(() => file(bytes(), 'a.docx').content()).toThrow(expect.objectContaining({ reason }));
});

test('keep and drop overrule the choice of content, and leave the page whole', () => {
  const response = page(
    `<nav><a href=/a>Kept</a><b>Gone</b></nav><main><p>${'Prose goes on. '.repeat(30)}<b>Gone</b></main>`,
  );
  expect(response.content({ keep: 'nav, nav a', drop: 'b' }).markdown).toBe('[Kept](https://example.com/a)');
  expect(response.content({ keep: '.none', drop: 'b' }).text).toBe('Prose goes on. '.repeat(30).trim());
  expect(response.content().text).toContain('Gone');
});
