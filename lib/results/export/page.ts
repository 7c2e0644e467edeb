import type { Column } from '../tables/columns.ts';
import type { Fields } from '../tables/values.ts';
import { cellText, escapeMarkup } from './text.ts';

const STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --text: #1a2230; --dim: #5d6878; --line: #e2e6ec; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151c; --card: #1a202a; --text: #e6eaf0; --dim: #98a3b3; --line: #2c3442; }
}
* { box-sizing: border-box; }
body { margin: 0; padding: 32px 24px; background: var(--page); color: var(--text);
  font: 14px/1.5 system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, sans-serif; }
h1 { margin: 0; font-size: 26px; line-height: 1.25; overflow-wrap: anywhere; }
h2 { margin: 0 0 12px; font-size: 16px; }
section { min-width: 0; margin-top: 16px; padding: 18px 20px; background: var(--card);
  border: 1px solid var(--line); border-radius: 10px; }
table { width: 100%; border-collapse: collapse; }
th { color: var(--dim); font-size: 12px; font-weight: 600; text-align: left; white-space: nowrap; }
th, td { padding: 7px 16px 7px 0; vertical-align: top; unicode-bidi: plaintext; }
th:last-child, td:last-child { padding-right: 0; }
td { border-top: 1px solid var(--line); }
.rows { overflow-x: auto; }
.rows td { min-width: 6em; white-space: pre-wrap; overflow-wrap: anywhere; }
.number, .rows td.number { min-width: 0; text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
.dim { margin: 4px 0 0; color: var(--dim); }`;

/** The start of a page that needs no other file. Its policy lets nothing run or load, whatever its text holds. */
export function pageStart(title: string, moreStyle = ''): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escapeMarkup(title)}</title>
<style>${STYLE}${moreStyle}</style>
<body>
`;
}

export const PAGE_END = '</body>\n</html>\n';

const alignment = ({ type }: Column): string =>
  ['integer', 'bigint', 'float'].includes(type.kind) ? ' class="number"' : '';

export function rowsStart(columns: readonly Column[]): string {
  const names = columns.map((column) => `<th${alignment(column)}>${escapeMarkup(column.name)}</th>`);
  return `<div class="rows"><table>\n<thead><tr>${names.join('')}</tr></thead>\n<tbody>\n`;
}

export const ROWS_END = '</tbody></table></div>\n';

export function rowMarkup(columns: readonly Column[], row: Fields): string {
  const cells = columns.map((column) => {
    const value = Object.hasOwn(row, column.name) ? row[column.name] : null;
    return `<td${alignment(column)}>${escapeMarkup(cellText(value))}</td>`;
  });
  return `<tr>${cells.join('')}</tr>\n`;
}
