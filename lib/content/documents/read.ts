import type * as Marked from 'marked';
import type { Node } from '../dom/tree.ts';
import { type Content, type Extracted, extracted } from '../extract/content.ts';
import { isoDate, languageTag } from '../extract/metadata.ts';
import { paragraphsToMarkdown, toMarkdown } from '../text/markdown.ts';
import { lineOf, toText } from '../text/plain-text.ts';
import { firstBelow } from '../text/walk.ts';
import { docxToHtml } from './docx.ts';
import { OfficeFile, tooLarge } from './office.ts';
import { extractPdf } from './pdf.ts';
import { pptxToHtml } from './pptx.ts';
import { inThread, Unreadable } from './thread.ts';
import { readXlsx } from './xlsx.ts';

/** A downloaded file that is no HTML. */
export interface File {
  readonly format: 'pdf' | 'office' | 'markdown' | 'text' | undefined;
  readonly body: Uint8Array;
  text(): string;
  /** Parses HTML as if it were at the file's URL. */
  parse(html: string): Node;
}

type Fields = { [Field in keyof Content]?: string };

const MAX_TEXT_BYTES = 8 * 1024 * 1024;
const FRONT_MATTER = /^---\r?\n(?=[\w-]+:)([^]{0,10000}?)\r?\n---(?:\r?\n|$)/;

/** All of a document is content. It is written as a page's is, so that its text is escaped and its links are safe. */
function fromHtml(root: Node, fields: Fields): Extracted {
  const { markdown, anchors } = toMarkdown([root], root.tree.resolve);
  const headline = firstBelow(root, 'h1');
  return extracted(
    { ...fields, title: fields.title ?? (headline && lineOf(headline)), text: toText([root]), markdown },
    anchors,
  );
}

function fromOffice(file: File): Extracted {
  const office = new OfficeFile(file.body);
  const path = office.links('').get('officeDocument') ?? '';
  const main = office.part(path);
  if (main.name === 'workbook') return extracted({ ...office.properties, ...readXlsx(office, path, main) });
  if (main.name !== 'document' && main.name !== 'presentation')
    throw new Error('It holds no document, presentation or workbook.');
  const html = (main.name === 'document' ? docxToHtml : pptxToHtml)(office, path, main);
  return fromHtml(file.parse(`<body>${html}</body>`), office.properties);
}

function fromMarkdown(file: File): Extracted {
  const [front = '', settings = ''] = FRONT_MATTER.exec(file.text()) ?? [];
  const field = (name: string): string | undefined =>
    new RegExp(`^${name}: +(["']?)([^\\s>|[{].*?)\\1\\r?$`, 'm').exec(settings)?.[2];
  const html = inThread(
    'document',
    (load, text) => (load('#marked') as typeof Marked).marked.parse(text, { async: false }),
    file.text().slice(front.length),
  );
  return fromHtml(file.parse(`<body>${html}</body>`), {
    title: field('title'),
    author: field('author'),
    published: isoDate(field('date'), undefined),
    language: languageTag(field('lang')),
    description: field('description'),
  });
}

function read(file: File): Extracted {
  const { format, body } = file;
  if (format === undefined) return extracted({});
  if (format === 'pdf') return extractPdf(body);
  if (format === 'office') return fromOffice(file);
  if (body.length > MAX_TEXT_BYTES) throw tooLarge(`${MAX_TEXT_BYTES >> 20} MB of text`);
  return format === 'markdown'
    ? fromMarkdown(file)
    : extracted({ text: file.text().trim(), markdown: paragraphsToMarkdown(file.text()) });
}

/** A file's content, or why it has none to give. */
export function extractFile(file: File): Extracted | { readonly reason: string; readonly message: string } {
  try {
    return read(file);
  } catch (error) {
    if (error instanceof Unreadable) return error;
    const { name, message } = error as Error;
    if (name === 'PasswordException')
      return { reason: 'encrypted pdf', message: 'The PDF is encrypted, and cannot be read without its password.' };
    return {
      reason: `invalid ${file.format === 'pdf' ? 'pdf' : 'document'}`,
      message: `The file is damaged or cut short. ${message}`,
    };
  }
}
