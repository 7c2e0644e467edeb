// Microdata and RDFa Lite say the same things with different attributes, so one reader serves both.
import { MAX_NESTING, type ParsedJson, type ParsedObject } from '../../base/json.ts';
import { words } from '../dom/markup.ts';
import type { Node, Tree } from '../dom/tree.ts';
import { setOf } from '../text/traits.ts';
import { oneLine } from '../text/walk.ts';
import { lineOf } from '../text/plain-text.ts';

interface Dialect {
  readonly scope: string;
  readonly type: string;
  readonly property: string;
  /** The attribute by which an element that is no item names the items within it. */
  readonly link?: string;
  readonly id: readonly string[];
}

const DIALECTS: readonly Dialect[] = [
  { scope: 'itemscope', type: 'itemtype', property: 'itemprop', id: ['itemid'] },
  { scope: 'typeof', type: 'typeof', property: 'property', link: 'rel', id: ['about', 'resource'] },
];

const HAS_HREF = setOf('a area link');
const HAS_SRC = setOf('audio embed iframe img source track video');
/** Nested properties and `itemref` read parts of a page again. This many readings of the whole are allowed. */
const MAX_READINGS = 20;

/** A schema.org name without its vocabulary, as JSON-LD writes it. */
export function shortName(name: string): string {
  return name.replace(/^(?:https?:\/\/(?:www\.)?schema\.org\/|schema:)/i, '');
}

/** Gives a property one value, or a list once it has several. */
export function addValue(values: Map<string, ParsedJson>, name: string, value: ParsedJson): void {
  const known = values.get(name);
  if (Array.isArray(known)) known.push(value);
  else values.set(name, known === undefined ? value : [known, value]);
}

class ItemReader {
  readonly #dialect: Dialect;
  readonly #tree: Tree;
  readonly #elements: readonly Node[];
  readonly #reading = new Set<Node>();
  #byId: Map<string | undefined, Node> | undefined;
  #nodesLeft: number;
  /** The items that are the value of another's property. */
  readonly nested = new Set<Node>();

  constructor(root: Node, elements: readonly Node[], dialect: Dialect) {
    this.#dialect = dialect;
    this.#tree = root.tree;
    this.#elements = elements;
    this.#nodesLeft = MAX_READINGS * root.last + 100_000;
  }

  item(scope: Node): ParsedObject {
    const { type, id } = this.#dialect;
    const { attributes } = scope;
    const values = new Map<string, ParsedJson>();
    for (const name of words(attributes[type] ?? '')) addValue(values, '@type', shortName(name));
    const identifier = id.map((name) => attributes[name]).find(Boolean);
    if (identifier) values.set('@id', this.#url(identifier));
    this.#reading.add(scope);
    for (const [element, names] of this.#properties(scope)) {
      const value = this.#value(element);
      if (value === undefined) continue;
      for (const name of words(names)) addValue(values, shortName(name), value);
    }
    this.#reading.delete(scope);
    return Object.fromEntries(values);
  }

  #properties(scope: Node): Map<Node, string> {
    const { property, link, scope: marker } = this.#dialect;
    const tree = this.#tree;
    const ranges = [[scope.order + 1, scope.last]];
    for (const id of words(scope.attributes.itemref ?? '')) {
      this.#byId ??= new Map(this.#elements.toReversed().map((element) => [element.attributes.id, element]));
      const element = this.#byId.get(id);
      if (element) ranges.push([element.order, element.last]);
    }
    const found = new Map<Node, string>();
    for (const [first, last] of ranges) {
      let around: { names: string; last: number } | undefined;
      for (let row = first!; row <= last! && this.#nodesLeft-- > 0; row++) {
        if (tree.table.type(row).kind !== 'element') continue;
        const element = tree.node(row);
        const { attributes } = element;
        const isItem = marker in attributes;
        const rel = link && attributes[link];
        const hasTarget = 'resource' in attributes || 'href' in attributes || 'src' in attributes;
        // Without a prefix, a link's `rel` is HTML's own, such as `nofollow`.
        const own = attributes[property] ?? (rel && (isItem || (hasTarget && rel.includes(':'))) ? rel : undefined);
        const names = own ?? (isItem && around && row <= around.last ? around.names : undefined);
        if (names !== undefined) found.set(element, names);
        else if (rel && !hasTarget) around = { names: rel, last: element.last };
        if (isItem) row = element.last;
      }
    }
    return found;
  }

  #value(element: Node): ParsedJson | undefined {
    const { name, attributes } = element;
    if (this.#dialect.scope in attributes) {
      if (this.#reading.has(element) || this.#reading.size >= MAX_NESTING) return undefined;
      this.nested.add(element);
      return this.item(element);
    }
    // The standard allows `content` only on `meta`, but search engines read it anywhere, and so sites put it anywhere.
    if (attributes.content !== undefined) return attributes.content.trim();
    const link = HAS_HREF.has(name) ? attributes.href : HAS_SRC.has(name) ? attributes.src : undefined;
    const url = attributes.resource ?? (name === 'object' ? attributes.data : link);
    if (url !== undefined) return this.#url(url);
    const given = name === 'time' ? attributes.datetime : /^(?:data|meter|input)$/.test(name) && attributes.value;
    if (given) return given;
    if ((this.#nodesLeft -= element.last - element.order) < 0) return undefined;
    return lineOf(element) || oneLine(element.text);
  }

  #url(href: string): string {
    return this.#tree.resolve?.(href) ?? href;
  }
}

/** A page's microdata and then its RDFa, as the objects that JSON-LD would give. */
export function markedUpItems(root: Node): ParsedObject[] {
  const elements = [root, ...root.elements];
  return DIALECTS.flatMap((dialect) => {
    const reader = new ItemReader(root, elements, dialect);
    const scopes = elements.filter(({ attributes }) => dialect.scope in attributes);
    const isProperty = ({ attributes }: Node): boolean => dialect.property in attributes;
    const items = scopes.flatMap((scope) =>
      isProperty(scope) || reader.nested.has(scope) ? [] : [reader.item(scope)],
    );
    // Pages often call an item a property of something that they never declared.
    for (const scope of scopes) if (isProperty(scope) && !reader.nested.has(scope)) items.push(reader.item(scope));
    return items;
  });
}
