import { type Element, escapeHtml, type OfficeFile, withLists } from './office.ts';

type Links = ReadonlyMap<string | undefined, string>;

/** What every slide repeats. */
const FURNITURE = /^(?:sldNum|ftr|hdr|dt|sldImg)$/;

function inline({ children }: Element, links: Links): string {
  const pieces = children.map((run) => {
    if (run.name === 'br') return '<br>';
    const html = escapeHtml(
      run
        .all('t')
        .map(({ text }) => text)
        .join(''),
    );
    const rise = parseFloat(run.at('rPr')?.get('baseline') ?? '0');
    const placed = rise > 0 ? `<sup>${html}</sup>` : rise < 0 ? `<sub>${html}</sub>` : html;
    const href = links.get(run.at('rPr', 'hlinkClick')?.get(':id'));
    return href?.includes(':') ? `<a href="${escapeHtml(href)}">${placed}</a>` : placed;
  });
  return pieces.join('');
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
    const cells = row.all('tc').filter((cell) => !/^(?:1|true)$/.test(cell.get('hMerge') ?? cell.get('vMerge') ?? ''));
    const spans = (cell: Element): string =>
      `colspan="${Number(cell.get('gridSpan')) || 1}" rowspan="${Number(cell.get('rowSpan')) || 1}"`;
    return `<tr>${cells.map((cell) => `<${tag} ${spans(cell)}>${paragraphs(cell, links, false)}</${tag}>`).join('')}</tr>`;
  });
  return `<table>${rows.join('')}</table>`;
}

/** The shapes' text, a title's first. */
function shapes(slide: Element, links: Links): string {
  const titles: string[] = [];
  const write = (shape: Element): string => {
    if (shape.name === 'tbl') return tableOf(shape, links);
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

/** The slides that are shown, in their order, each with its diagrams' text and its speaker's notes. */
export function pptxToHtml(file: OfficeFile, path: string, presentation: Element): string {
  const slides = file.links(path);
  const written = (presentation.at('sldIdLst')?.children ?? []).map((entry, at) => {
    const slidePath = slides.get(entry.get(':id')) ?? '';
    const [slide, links] = [file.part(slidePath), file.links(slidePath)];
    if (/^(?:0|false)$/.test(slide.get('show') ?? '')) return '';
    const diagrams = slide
      .all('relIds')
      .map((diagram) => paragraphs(file.part(links.get(diagram.get('dm'))), links, true));
    const notes = shapes(file.part(links.get('notesSlide')), new Map());
    return `<section id="slide=${at + 1}">${shapes(slide, links)}${diagrams.join('')}<blockquote>${notes}</blockquote></section>`;
  });
  return written.join('');
}
