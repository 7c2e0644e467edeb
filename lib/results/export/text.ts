import { isPlainObject } from '../../base/json.ts';

function exactJson(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (Array.isArray(value)) return `[${value.map(exactJson).join(',')}]`;
  if (!isPlainObject(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${exactJson(member)}`);
  return `{${members.join(',')}}`;
}

/** JSON in which a BigInt is a number with all its digits. */
export function jsonText(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return exactJson(value);
  }
}

/** A value as one cell of a table: text as it is, nothing for a missing value, and anything else as JSON. */
export function cellText(value: unknown): string {
  return typeof value === 'string' ? value : value === undefined || value === null ? '' : jsonText(value);
}

/** At most `length` characters, ending in … if some were cut. */
export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/\p{Surrogate}$/u, '')}…` : text;
}

/** What a spreadsheet would run. A plain negative number is no formula. */
const FORMULA = /^(?!-\d+(?:\.\d+)?$)(?:[\t\r]|[\s\0]*[=+\-@＝＋－＠])/;

function csvCell(value: unknown): string {
  const text = typeof value === 'string' && FORMULA.test(value) ? `'${value}` : cellText(value);
  // Semicolons and tabs too: a spreadsheet set to split on them would start a new cell there.
  return value === '' || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** One record, as in RFC 4180. Text that would be a formula gets a leading apostrophe. */
export function csvLine(values: readonly unknown[]): string {
  // Readers skip an empty line, which a lone missing value would make.
  return `${values.map(csvCell).join(',') || '""'}\r\n`;
}

const ENTITIES: Readonly<Record<string, string>> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&#39;',
  '\r': '&#13;',
};
// oxlint-disable-next-line no-control-regex
const SPECIAL = /[&<>"'\r\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/g;

/** Text for an element or quoted attribute of HTML or XML. What XML cannot hold in any form becomes U+FFFD. */
export function escapeMarkup(text: string): string {
  return text.replace(SPECIAL, (character) => ENTITIES[character] ?? '\ufffd');
}
