import { strToU8, zipSync } from 'fflate';

export const relationships = (links: Record<string, string>) =>
  `<Relationships>${Object.entries(links)
    .map(
      ([id, target]) =>
        `<Relationship Id="${id}" Type="x/${id}" Target="${target}"${target.includes(':') ? ' TargetMode="External"' : ''}/>`,
    )
    .join('')}</Relationships>`;

/** A small Office file. The first part is its main one. */
export function makeOffice(parts: Record<string, string>): Buffer {
  const all = {
    '[Content_Types].xml': '<Types/>',
    '_rels/.rels': relationships({ officeDocument: Object.keys(parts)[0]!, 'core-properties': 'core.xml' }),
    ...parts,
  };
  return Buffer.from(
    zipSync(Object.fromEntries(Object.entries(all).map(([name, xml]) => [name, strToU8(xml)])), { level: 1 }),
  );
}

export const makeDocx = (body: string, parts = {}) =>
  makeOffice({
    'word/document.xml': `<w:document xmlns:w="w" xmlns:r="r"><w:body>${body}</w:body></w:document>`,
    ...parts,
  });

export const makeXlsx = (rows: string, parts = {}) =>
  makeOffice({
    'xl/workbook.xml':
      '<workbook xmlns:r="r"><sheets><sheet name="Stock" r:id="a"/><sheet name="Old" state="hidden" r:id="a"/></sheets></workbook>',
    'xl/_rels/workbook.xml.rels': relationships({ a: '/xl/a.xml', sharedStrings: 'strings.xml', styles: 'styles.xml' }),
    'xl/a.xml': `<worksheet><sheetData>${rows}</sheetData></worksheet>`,
    ...parts,
  });
