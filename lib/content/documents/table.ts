import { escapeText } from '../text/inline.ts';

/** A part of a document, in both forms. */
export interface Written {
  readonly text: string;
  readonly markdown: string;
}

/** Rows of equal length, whose cells are each one line of plain text. The first is the header. */
export function writeTable(rows: readonly (readonly string[])[]): Written {
  const lines = rows.map((cells) => `| ${cells.map((cell) => escapeText(cell).replaceAll('|', '\\|')).join(' | ')} |`);
  lines.splice(1, 0, `|${' --- |'.repeat(rows[0]!.length)}`);
  return { text: rows.map((cells) => cells.join('\t').trimEnd()).join('\n'), markdown: lines.join('\n') };
}
