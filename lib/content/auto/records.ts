// Cuts each record of a list into values, lines them up across records, and names them.
import type { Node } from '../dom/tree.ts';
import { gridOf } from '../text/grid.ts';
import { imageUrl } from '../text/targets.ts';
import { NEVER_SHOWN, setOf } from '../text/traits.ts';
import { firstBelow, has, headingLevel, isHidden, oneLine } from '../text/walk.ts';
import { type Entry, isBoldRow, mainList, shapeOf, urlOf } from './main-list.ts';
import { Page } from './page.ts';
import { classesOf, repeatsOf } from './repeats.ts';

/** One record of a listing. All those of a page have the same fields, and null where they lack a value. */
export interface ListRecord {
  /** The record's main link. */
  url: string | null;
  [field: string]: string | null;
}

interface Value {
  /** Values of different records with the same place are one field. */
  readonly place: string;
  readonly text: string;
  readonly element: Node;
  /** A name that the page gives in so many words. */
  readonly label?: string;
}

const INLINE = setOf('a abbr b br code em font i mark small span strong sub sup u wbr');
const CONTROLS = setOf('button option');
/** Classes that say how a thing looks. */
const LOOKS =
  /\d|[:[]|^.{1,2}$|^(?:[mp][trblxy]?|[whd]|col|row|text|font|bg|flex|grid|btn|fa|icon|pull|float|align|border|fw|leading|position|wpb|items|justify|css|sc|js)[-_]|^(?:row|col|flex|grid|left|right|small|bold|inner|wrap|wrapper|container|block|link|item|value|absolute|relative|red|green|blue|gr[ae]y)$/i;
const PRICE = /^\D{0,8}\p{Sc} ?\d[\d.,\s]*$|^\D{0,8}\d[\d.,\s]*(?:\p{Sc}|EUR|USD|GBP|CHF|zł|Kč|kr\.?|руб\.?)$/u;
const MORE = /^(?:read|view|see|more|details?|download|continue)\b.{0,12}$/i;
const MAX_FIELDS = 100;
const MAX_SENTENCE_NODES = 200;

function holdsTable(element: Node): boolean {
  const table = element.name === 'table' ? element : firstBelow(element, 'table');
  return table !== undefined && firstBelow(table, 'thead') !== undefined;
}

/** Whether an element is running text, whose emphasis and links are no fields of their own. */
function isSentence(element: Node, own: string): boolean {
  if (element.last - element.order > MAX_SENTENCE_NODES || own.endsWith(':')) return false;
  const isPrice = /^[\d\s.,\p{Sc}]+$/u.test(own);
  return element.elements.every(
    (inner) => INLINE.has(inner.name) && (isPrice || own.length > 40 || !inner.attributes.class),
  );
}

function valuesOf(page: Page, paths: Int32Array, { parts }: Entry): Value[] {
  const values: Value[] = [];
  for (const [index, part] of parts.entries()) {
    let [doneTo, column] = [0, 0];
    let label: string | undefined;
    for (const element of [part, ...part.elements]) {
      const { name, order, attributes } = element;
      if (name === 'td' && element.parent === part) column++;
      if (order <= doneTo || !paths[order]) continue;
      const place = `${Math.min(index, 1)} ${column} ${paths[order]} ${classesOf(element).find((one) => !LOOKS.test(one)) ?? ''}`;
      const image = name === 'img' && imageUrl(element, element.tree.resolve);
      if (image && !values.some((value) => value.place === 'image'))
        values.push({ place: 'image', text: image, element, label: 'image' });
      if (CONTROLS.has(name)) doneTo = element.last;
      const own = CONTROLS.has(name) ? '' : page.ownText(element);
      const isHeading = headingLevel(name) > 0 && page.pieces(element) === 1;
      if (!isHeading && !/[\p{L}\p{N}\p{Sc}]/u.test(own)) continue;
      const isWhole = isHeading || isSentence(element, own);
      if (isWhole) doneTo = element.last;
      let text = isWhole ? page.text(element) : own;
      // A title that was cut short is often whole in its link's tooltip.
      const tip = attributes.title ?? element.firstChild?.attributes.title;
      if (tip && /(?:\.\.\.|…)$/.test(text) && tip.startsWith(text.replace(/ ?(?:\.\.\.|…)$/, ''))) text = oneLine(tip);
      if (name === 'dt' && index + parts.length === 1) label = text.replace(/ ?[:：]$/, '');
      else if (text.length < 30 && /[:：]$/.test(text)) label = text.slice(0, -1).trim();
      else if (name === 'th' && element.parent !== part) label = text;
      else {
        values.push({ place: label ?? place, text, element, label });
        label = undefined;
      }
    }
  }
  return values;
}

/** The cells of rows under a header, each named by its column. Undefined for any other list. */
function cellsOf(page: Page, entries: readonly Entry[]): Value[][] | undefined {
  const first = entries[0]!.parts[0]!;
  if (first.name !== 'tr' || entries[0]!.parts.length > 1) return undefined;
  const tableOf = ({ parent }: Node) => (parent!.name === 'table' ? parent! : parent!.parent!);
  const byCell = new Map<Node, Value[]>();
  for (const table of new Set(entries.map(({ parts }) => tableOf(parts[0]!)))) {
    const rows = gridOf(table, isHidden);
    const headers = rows.filter(({ isHeader, cells }) => isHeader && new Set(cells).size > 1);
    if (headers.length === 0 && isBoldRow(page, firstBelow(table, 'tr')!)) headers.push(rows[0]!);
    const lowest = headers.at(-1)?.cells.map((cell) => (cell ? page.text(cell) : ''));
    // Columns of one name are told apart by the headings above them.
    const labels = lowest?.map((label, x) =>
      x >= MAX_FIELDS || lowest.indexOf(label) === lowest.lastIndexOf(label)
        ? label
        : [...new Set(headers.flatMap(({ cells }) => cells[x] ?? []))]
            .map((cell) => page.text(cell))
            .join(' ')
            .trim(),
    );
    for (const { cells } of labels ? rows : []) {
      const values = cells.flatMap((element, x) => {
        if (!element || element === cells[x - 1]) return [];
        const label = labels![x] || undefined;
        // A tick or a flag may be all that a cell says.
        const text = page.text(element) || oneLine(firstBelow(element, 'img')?.attributes.alt ?? '');
        return { place: `${x} ${label}`, text, element, label };
      });
      // A cell from a row above may span this one.
      const row = values.reduce((last, { element }) => (element.order > last.order ? element : last), table).parent;
      if (row)
        byCell.set(
          row,
          values.filter(({ text }) => text),
        );
    }
  }
  const cells = entries.map(({ parts }) => byCell.get(parts[0]!));
  return cells.every((row) => row !== undefined) ? cells : undefined;
}

function nameOf({ label, element, text }: Value, { link, parts }: Entry): string {
  if (label) return label;
  const holders = [element, element.parent!, element.parent!.parent!].filter(
    (at) => at && (at === element || at.order > parts[0]!.order),
  );
  const property = element.attributes.itemprop;
  const isInLink = link !== undefined && (element === link || element === link.parent);
  if (holders.some(({ name }) => headingLevel(name) > 0) && !PRICE.test(text)) return 'title';
  if (property && property !== 'url') return property === 'name' && isInLink ? 'title' : property;
  if (holders.some(({ name }) => name === 's' || name === 'del') && PRICE.test(text)) return 'old_price';
  const named = holders.flatMap(classesOf).find((name) => !LOOKS.test(name));
  const words = named
    ?.replace(/^.*__|--.*$/g, '')
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replaceAll('-', '_')
    .toLowerCase();
  if (PRICE.test(text)) return words && /old|was|regular|list|compare|ship|sav|unit/.test(words) ? words : 'price';
  if (isInLink && !MORE.test(text)) return 'title';
  return element.name === 'time' ? 'date' : words?.replace(/^(?:product|item|post|entry|card)_(?=.)/, '') || 'text';
}

interface List {
  readonly records: ListRecord[];
  /** The fields that each record has, in its own order, so that they do not depend on what its neighbours have. */
  readonly filled: Record<string, string>[];
  readonly shape: string;
}

/** A page's main list. Given the shape of another page's list, it reads that list and no other. */
export function readList(root: Node, like?: string): List {
  // A script may reveal a table once it has dressed it.
  const page = new Page(
    root.tree,
    (element) => has(element, NEVER_SHOWN) || (isHidden(element) && !holdsTable(element)),
  );
  const repeats = repeatsOf(page);
  const entries = mainList(page, repeats, like);
  if (entries.length === 0) return { records: [], filled: [], shape: '' };
  const rows = cellsOf(page, entries) ?? entries.map((entry) => valuesOf(page, repeats.paths, entry));

  const places = new Map<string, Map<number, Value[]>>();
  for (const [at, values] of rows.entries()) {
    for (const value of values) {
      const byRow = places.get(value.place) ?? places.set(value.place, new Map()).get(value.place)!;
      (byRow.get(at) ?? byRow.set(at, []).get(at)!).push(value);
    }
  }
  const fields = new Map<string, Map<number, string>>();
  const names = new Map<Value, string>();
  const add = (base: string, texts: [number, string, Value][]): void => {
    let name = base;
    // Two places that no record has both of are two forms of one field.
    const clashes = () =>
      name === 'url' || (fields.has(name) && (base === 'text' || texts.some(([at]) => fields.get(name)!.has(at))));
    for (let n = 2; clashes(); n++) name = `${base}_${n}`;
    if (!fields.has(name) && fields.size === MAX_FIELDS) return;
    const field = fields.get(name) ?? fields.set(name, new Map()).get(name)!;
    for (const [at, text, value] of texts) {
      field.set(at, text);
      names.set(value, name);
    }
  };
  for (const byRow of places.values()) {
    const found = [...byRow];
    const [firstRow, firsts] = found[0]!;
    // Where records differ in how many values they have here, a rank would not tell which is which.
    const isRanked = firsts[0]!.element.name !== 'a' && found.every(([, values]) => values.length === firsts.length);
    for (const [rank, first] of (isRanked ? firsts : firsts.slice(0, 1)).entries()) {
      const texts = found.map(([at, values]): [number, string, Value] => [
        at,
        isRanked ? values[rank]!.text : values.map(({ text }) => text).join(', '),
        values[rank]!,
      ]);
      const [prefix, label] =
        (!first.label &&
          nameOf(first, entries[firstRow]!) !== 'title' &&
          /^(\p{L}[\p{L} .()]{0,24})[:：] ?(?=[^/])/u.exec(first.text)) ||
        [];
      if (prefix && texts.every(([, text]) => text.startsWith(prefix)))
        add(
          label!.trim(),
          texts.map(([at, text, value]) => [at, text.slice(prefix.length), value]),
        );
      else add(nameOf(first, entries[firstRow]!), texts);
    }
  }
  const records = entries.map((entry, at) => ({
    url: urlOf(entry),
    ...Object.fromEntries(Array.from(fields, ([name, texts]) => [name, texts.get(at) ?? null])),
  }));
  const filled = rows.map((values, at) =>
    Object.fromEntries(
      values.flatMap((value) => names.get(value) ?? []).map((name) => [name, fields.get(name)!.get(at)!]),
    ),
  );
  return { records, filled, shape: like ?? shapeOf(entries) };
}
