import { FORMATS } from '../../model/formats.ts';
import { jsonLine } from '../files/json-line.ts';
import { DamagedFiles } from '../files/reading.ts';
import { type Fields, timestampText } from '../tables/values.ts';
import type { Input } from './inputs.ts';
import { type Fact, type Held, type Page, signature } from './rules.ts';

// A line of current rows or of changes is a stored line with a few keys before it.

const HEAD =
  /^\{(?:"dragline_version":"[^"]*","dragline_shown":(\w+),"crawl_day":"([^"]*)","dragline_source":(\{.*?\}),)?"request_id":"([^"]*)","write_id":"([^"]*)","crawl_id":"([^"]*)","fetched_at":"([^"]*)","format_version":\d+(?:,"dragline_page":"(\w+)")?,?/;

function declaredKey(fields: string, key: readonly string[]): string | undefined {
  const row = JSON.parse(`{${fields}`) as Fields;
  const values = key.map((name) => (Object.hasOwn(row, name) ? row[name] : null));
  return values.some((value) => value !== null) ? signature(values) : undefined;
}

interface RequestFields {
  readonly url?: string;
  readonly status?: number;
  readonly outcome?: string;
  readonly reason?: string;
  readonly items: number;
  readonly dragline_memory?: string;
  readonly dragline_stored?: number;
}

function parse(text: string, { table, kind, day }: Input, key: readonly string[]): Fact & { id: string } {
  const [head, shown, heldDay = day!, source, request = '', write = '', crawl = '', at = '', id = request] =
    HEAD.exec(text)!;
  if (kind === 'invalid') return { id, kind };
  if (kind === 'request') {
    const {
      url,
      status,
      outcome,
      reason,
      items,
      dragline_memory: memory,
      dragline_stored: stored,
    } = JSON.parse(text) as RequestFields;
    const storedAt = stored ? timestampText(new Date(stored)) : undefined;
    // Copies, as a slice would keep its line in memory, links and all.
    return structuredClone({ id, kind, request, write, at, url, status, outcome, reason, items, memory, storedAt });
  }
  const fields = text.slice(head.length);
  const row = {
    id,
    kind,
    table,
    request,
    write,
    crawl,
    at,
    day: heldDay,
    fields,
    key: key.length > 0 ? declaredKey(fields, key) : undefined,
  };
  if (kind !== 'held') return row as Fact & { id: string };
  const page = JSON.parse(source!) as Page;
  return Object.assign(row, { id: page.id, kind, page, wasShown: shown === 'true' });
}

/** What a line says, with the id of the page that it concerns. `key` has the fields of its table's key. */
export function factOf(text: string, input: Input, key: readonly string[] = []): Fact & { id: string } {
  try {
    return parse(text, input, key);
  } catch {
    // A large file's checksum is met only after its lines.
    throw new DamagedFiles([{ key: input.key, why: 'it has a garbled line' }]);
  }
}

function storedLine({ request, write, at, fields }: Held, crawl: string): string {
  const head = `"request_id":"${request}","write_id":"${write}","crawl_id":"${crawl}","fetched_at":"${at}","format_version":${FORMATS.row}`;
  return fields === '}' ? `${head}}` : `${head},${fields}`;
}

export function currentLine(row: Held, version: string, isShown: boolean): string {
  const own = `"dragline_version":"${version}","dragline_shown":${isShown},"crawl_day":"${row.day}","dragline_source":${jsonLine(row.page)}`;
  return `{${own},${storedLine(row, row.crawl)}`;
}

export function changeLine(row: Held, crawl: string, change: 'added' | 'removed', isUpdate: boolean): string {
  const own = jsonLine({ dragline_change: change, dragline_update: isUpdate, dragline_source: row.page.url });
  return `${own.slice(0, -1)},${storedLine(row, crawl)}`;
}
