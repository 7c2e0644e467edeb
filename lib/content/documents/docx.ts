import { type Element, escapeHtml, type OfficeFile, withLists } from './office.ts';

type Block = Parameters<typeof withLists>[0][number];

const UNSHOWN = /^(?:del|moveFrom|rt|\w+Pr)$/;
const SIGNS: Readonly<Record<string, string>> = { tab: ' ', ptab: ' ', br: '<br>', cr: '<br>', noBreakHyphen: '-' };
/** The parts of a formula, with what keeps each apart from its neighbours. */
export const IN_FORMULA: Readonly<Record<string, readonly [string, string]>> = {
  num: ['(', ')'],
  den: ['/(', ')'],
  sup: ['<sup>', '</sup>'],
  sub: ['<sub>', '</sub>'],
  deg: ['<sup>', '</sup>'],
  rad: ['√(', ')'],
  d: ['(', ')'],
};
const MAX_SPAN = 64;

const valueAt = (from: Element | undefined, ...path: string[]): string | undefined => from?.at(...path)?.get('val');
const isOn = (flag: Element | undefined): boolean =>
  flag !== undefined && !/^(?:0|false|off)$/.test(flag.get('val') ?? '');
const byAttribute = (elements: Element[], name: string): Map<string | undefined, Element> =>
  new Map(elements.map((element) => [element.get(name) ?? '', element]));

/** Writes a Word document as HTML, with its tracked changes accepted. */
class Writer {
  readonly #styles: Map<string | undefined, Element>;
  readonly #lists: Map<string | undefined, Element>;
  readonly #patterns: Map<string | undefined, Element>;
  readonly #counts = new Map<string, number[]>();
  /** The notes that the text has cited, each with its number. */
  readonly cited = new Map<string, number>();
  links: Map<string | undefined, string>;

  constructor(file: OfficeFile, path: string) {
    this.links = file.links(path);
    const numbering = file.part(this.links.get('numbering'));
    this.#styles = byAttribute(file.part(this.links.get('styles')).all('style'), 'styleId');
    this.#lists = byAttribute(numbering.all('num'), 'numId');
    this.#patterns = byAttribute(numbering.all('abstractNum'), 'abstractNumId');
  }

  blocks(parent: Element): string {
    const within = ({ children }: Element): Block[] =>
      children.flatMap((child) => {
        if (child.name === 'p') return this.#paragraph(child);
        return child.name === 'tbl' ? { html: this.#table(child) } : UNSHOWN.test(child.name) ? [] : within(child);
      });
    return withLists(within(parent));
  }

  #paragraph(paragraph: Element): Block | [] {
    const html = this.#inline(paragraph);
    if (html.trim() === '') return [];
    const chain = [paragraph];
    for (
      let id = valueAt(paragraph, 'pPr', 'pStyle');
      this.#styles.has(id) && chain.length < 10;
      id = valueAt(chain.at(-1), 'basedOn')
    )
      chain.push(this.#styles.get(id)!);
    const setting = (...path: string[]): string | undefined =>
      chain.map((each) => valueAt(each, 'pPr', ...path)).find(Boolean);
    const name = valueAt(chain[1], 'name') ?? valueAt(paragraph, 'pPr', 'pStyle') ?? '';
    const level = /^title$/i.test(name)
      ? 1
      : Number(/^heading ?(\d)$/i.exec(name)?.[1] ?? Number(setting('outlineLvl')) + 1);
    const list = this.#item(setting('numPr', 'numId'), Math.min(8, Number(setting('numPr', 'ilvl')) || 0));
    if (level <= 9) return { html: `<h${Math.min(level, 6)}>${html}</h${Math.min(level, 6)}>` };
    return list ? { html, list } : { html: /code|preformatted/i.test(name) ? `<pre>${html}</pre>` : `<p>${html}</p>` };
  }

  #item(id: string | undefined, level: number): Block['list'] {
    if (id === undefined || id === '0') return undefined;
    const pattern = this.#patterns.get(valueAt(this.#lists.get(id), 'abstractNumId'));
    const own = pattern?.children.find((child) => child.get('ilvl') === String(level));
    const counts = (this.#counts.get(id) ?? []).slice(0, level + 1);
    counts[level] = counts[level] === undefined ? Number(valueAt(own, 'start') ?? 1) : counts[level] + 1;
    this.#counts.set(id, counts);
    return { level, number: /^(?:bullet|none)$/.test(valueAt(own, 'numFmt') ?? 'bullet') ? undefined : counts[level] };
  }

  #inline(parent: Element): string {
    return parent.children.map((child) => this.#piece(child)).join('');
  }

  #piece(element: Element): string {
    const { name } = element;
    if (name === 't') return escapeHtml(element.text);
    if (UNSHOWN.test(name) || isOn(element.at('rPr', 'vanish'))) return '';
    if (Object.hasOwn(SIGNS, name)) return SIGNS[name]!;
    if (name === 'txbxContent') return `<div>${this.blocks(element)}</div>`;
    if (name.endsWith('noteReference')) {
      const note = `${name.replace('Reference', '')} ${element.get('id')}`;
      if (!this.cited.has(note)) this.cited.set(note, this.cited.size + 1);
      return `[${this.cited.get(note)}]`;
    }
    const html = this.#inline(element);
    if (html === '' || element.at('footnoteReference') || element.at('endnoteReference')) return html;
    if (Object.hasOwn(IN_FORMULA, name)) return IN_FORMULA[name]![0] + html + IN_FORMULA[name]![1];
    const href = name === 'hyperlink' && this.links.get(element.get(':id'));
    if (href) return `<a href="${escapeHtml(href)}">${html}</a>`;
    const tags = ['b', 'i', 'strike'].filter((tag) => isOn(element.at('rPr', tag)));
    const place = /^su[pb]/.exec(valueAt(element, 'rPr', 'vertAlign') ?? '') ?? [];
    return name === 'r' ? [...place, ...tags].reduce((inner, tag) => `<${tag}>${inner}</${tag}>`, html) : html;
  }

  #table(table: Element): string {
    const rows: { html: string; columns: number; rows: number }[][] = [];
    const above = new Map<number, { rows: number }>();
    for (const row of table.all('tr').filter((each) => !each.at('trPr', 'del'))) {
      let x = Math.min(MAX_SPAN, Number(valueAt(row, 'trPr', 'gridBefore')) || 0);
      const cells = x > 0 ? [{ html: '', columns: x, rows: 1 }] : [];
      for (const cell of row.all('tc')) {
        const columns = Math.min(MAX_SPAN, Number(valueAt(cell, 'tcPr', 'gridSpan')) || 1);
        const merge = cell.at('tcPr', 'vMerge');
        if (merge && merge.get('val') !== 'restart' && above.has(x)) above.get(x)!.rows++;
        else above.set(x, cells[cells.push({ html: this.blocks(cell), columns, rows: 1 }) - 1]!);
        x += columns;
      }
      rows.push(cells);
    }
    const written = rows.map((cells, y) => {
      const tag = y === 0 ? 'th' : 'td';
      return `<tr>${cells.map((cell) => `<${tag} colspan="${cell.columns}" rowspan="${cell.rows}">${cell.html}</${tag}>`).join('')}</tr>`;
    });
    return `<table>${written.join('')}</table>`;
  }
}

export function docxToHtml(file: OfficeFile, path: string, document: Element): string {
  const writer = new Writer(file, path);
  const { links, cited } = writer;
  let html = writer.blocks(document);
  for (const kind of ['footnote', 'endnote']) {
    const notes = links.get(`${kind}s`) ?? '';
    writer.links = file.links(notes);
    for (const note of file.part(notes).children) {
      const number = cited.get(`${kind} ${note.get('id')}`);
      if (number) html += writer.blocks(note).replace(/^(?:<p>)?/, `<p>[${number}] `);
    }
  }
  return html;
}
