import { IN_FORMULA } from './docx.ts';
import { type Element, escapeHtml, type OfficeFile, withLists } from './office.ts';
import { formatted } from './xlsx.ts';

type Links = ReadonlyMap<string | undefined, string>;

/** What every slide repeats. */
const FURNITURE = /^(?:sldNum|ftr|hdr|dt|sldImg)$/;

const isOn = (value: string | undefined): boolean => value === '1' || value === 'true';

function inline(run: Element, links: Links): string {
  const { name } = run;
  if (name === 'br') return '<br>';
  if (name === 't') return escapeHtml(run.text);
  const html = run.children.map((child) => inline(child, links)).join('');
  if (html !== '' && Object.hasOwn(IN_FORMULA, name)) return IN_FORMULA[name]![0] + html + IN_FORMULA[name]![1];
  const style = run.at('rPr');
  if (html === '' || !style) return html;
  const rise = parseFloat(style.get('baseline') ?? '0');
  const tags = Object.entries({
    sup: rise > 0,
    sub: rise < 0,
    b: isOn(style.get('b')),
    i: isOn(style.get('i')),
    s: /^(?:sng|dbl)/.test(style.get('strike') ?? ''),
  });
  const styled = tags.reduce((inner, [tag, isSet]) => (isSet ? `<${tag}>${inner}</${tag}>` : inner), html);
  const href = links.get(style.at('hlinkClick')?.get(':id'));
  return href?.includes(':') ? `<a href="${escapeHtml(href)}">${styled}</a>` : styled;
}

function paragraphs(body: Element, links: Links, hasBullets: boolean): string {
  return withLists(
    body.all('p').flatMap((paragraph) => {
      const [html, style] = [inline(paragraph, links), paragraph.at('pPr')];
      if (html.trim() === '') return [];
      const numbered = style?.at('buAutoNum');
      if (!numbered && !style?.at('buChar') && (!hasBullets || style?.at('buNone'))) return { html: `<p>${html}</p>` };
      return {
        html,
        list: { level: Number(style?.get('lvl')) || 0, number: numbered && (Number(numbered.get('startAt')) || 1) },
      };
    }),
  );
}

function tableOf(table: Element, links: Links): string {
  const rows = table.all('tr').map((row, y) => {
    const tag = y === 0 ? 'th' : 'td';
    const cells = row.all('tc').filter((cell) => !isOn(cell.get('hMerge')) && !isOn(cell.get('vMerge')));
    const spans = (cell: Element): string =>
      `colspan="${Number(cell.get('gridSpan')) || 1}" rowspan="${Number(cell.get('rowSpan')) || 1}"`;
    return `<tr>${cells.map((cell) => `<${tag} ${spans(cell)}>${paragraphs(cell, links, false)}</${tag}>`).join('')}</tr>`;
  });
  return `<table>${rows.join('')}</table>`;
}

/** A chart's titles, and the values that were saved with it: a table for the series that share their categories. */
function chartOf(chart: Element): string {
  const isFrom1904 = isOn(chart.at('date1904')?.get('val'));
  const pointsOf = (source: Element | undefined): Map<number, string> => {
    const pattern = source?.all('formatCode')[0]?.text;
    const points = new Map<number, string>();
    for (const point of source?.all('pt') ?? []) {
      const [at, value = ''] = [Number(point.get('idx')), point.at('v')?.text];
      const text = pattern && /^-?\d[\d.e+-]*$/i.test(value) ? formatted(value, pattern, isFrom1904) : value;
      // Categories in several levels come innermost first.
      points.set(at, `${escapeHtml(text)} ${points.get(at) ?? ''}`);
    }
    return points;
  };
  const tables = new Map<string, string[]>();
  for (const series of chart.all('ser')) {
    const [labels, values] = [
      pointsOf(series.at('cat') ?? series.at('xVal')),
      pointsOf(series.at('val') ?? series.at('yVal')),
    ];
    const places = [...new Set([...labels.keys(), ...values.keys()])].sort((a, b) => a - b);
    const first = ['<th>', ...places.map((at) => `<td>${labels.get(at) ?? at + 1}`)];
    const name = escapeHtml(series.at('tx')?.all('v')[0]?.text ?? '');
    const column = [`<th>${name}`, ...places.map((at) => `<td>${values.get(at) ?? ''}`)];
    tables.set(
      first.join(),
      (tables.get(first.join()) ?? first).map((row, y) => row + column[y]!),
    );
  }
  const titles = chart.all('title').map((title) => paragraphs(title, new Map(), false));
  return [...titles, ...[...tables.values()].map((rows) => `<table><tr>${rows.join('<tr>')}</table>`)].join('');
}

/** The shapes' text, a title's first. */
function shapes(file: OfficeFile, slide: Element, links: Links): string {
  const titles: string[] = [];
  const write = (shape: Element): string => {
    if (isOn(shape.children[0]?.at('cNvPr')?.get('hidden'))) return '';
    if (shape.name === 'tbl') return tableOf(shape, links);
    if (shape.name === 'chart') return chartOf(file.part(links.get(shape.get(':id'))));
    if (shape.name === 'relIds') return paragraphs(file.part(links.get(shape.get('dm'))), links, true);
    if (shape.name !== 'sp') return shape.children.map(write).join('');
    const place = shape.at('nvSpPr', 'nvPr', 'ph');
    const type = place?.get('type') ?? (place ? 'body' : '');
    if (FURNITURE.test(type)) return '';
    if (!/^(?:title|ctrTitle)$/.test(type)) return paragraphs(shape, links, type === 'body' && slide.name === 'sld');
    const tag = type === 'title' ? 'h2' : 'h1';
    titles.push(
      `<${tag}>${shape
        .all('p')
        .map((line) => inline(line, links).replaceAll('<br>', ' '))
        .join(' ')}</${tag}>`,
    );
    return '';
  };
  const rest = write(slide);
  return titles.join('') + rest;
}

/** The slides that are shown, in their order, each with its speaker's notes. */
export function pptxToHtml(file: OfficeFile, path: string, presentation: Element): string {
  const slides = file.links(path);
  const written = (presentation.at('sldIdLst')?.children ?? []).map((entry, at) => {
    const slidePath = slides.get(entry.get(':id')) ?? '';
    const [slide, links] = [file.part(slidePath), file.links(slidePath)];
    if (/^(?:0|false)$/.test(slide.get('show') ?? '')) return '';
    const notes = shapes(file, file.part(links.get('notesSlide')), new Map());
    return `<section id="slide=${at + 1}">${shapes(file, slide, links)}<blockquote>${notes}</blockquote></section>`;
  });
  return written.join('');
}
