import { isPlainObject, type ParsedJson, type ParsedObject } from '../../base/json.ts';
import type { Node } from '../dom/tree.ts';
import { addValue, markedUpItems, shortName } from './microdata.ts';
import { References } from './references.ts';
import { asDeclared } from './schema-org.ts';

const OPEN_GRAPH =
  /^(?:og:|(?=(?:article|book|profile|product|music|video|place|business|restaurant|books|game|fitness):))/i;

/** The OpenGraph tags as one object. Names lose their `og:`, and one that is repeated has a list. */
function openGraph({ tree }: Node): ParsedObject[] {
  const values = new Map<string, ParsedJson>([['@type', 'OpenGraph']]);
  for (const row of tree.rowsNamed('meta')) {
    const { name = '', property = name, content } = tree.node(row).attributes;
    if (content !== undefined && OPEN_GRAPH.test(property))
      addValue(values, property.replace(OPEN_GRAPH, '').toLowerCase(), content.trim());
  }
  return values.size > 1 ? [Object.fromEntries(values)] : [];
}

/** An object's types, without their vocabulary. */
export function typesOf(object: ParsedObject): string[] {
  return [object['@type']].flat().flatMap((type) => (typeof type === 'string' ? shortName(type) : []));
}

/** The objects and all those within them, each once, the outermost first. */
export function withNested(objects: readonly ParsedObject[]): ParsedObject[] {
  const found = new Set<unknown>(objects);
  for (const value of found) {
    for (const inner of Object.values(value as object)) if (typeof inner === 'object' && inner) found.add(inner);
  }
  return [...found].filter((value): value is ParsedObject => isPlainObject(value));
}

/** A page's JSON-LD, microdata, RDFa and OpenGraph. With a type, the objects of that type at any depth. */
export function structuredData(root: Node, jsonLd: ParsedObject[], type?: string): ParsedObject[] {
  const objects = [...jsonLd, ...markedUpItems(root), ...openGraph(root)];
  const all = withNested(objects);
  const references = new References(all, root.tree.resolve);
  const found = type === undefined ? objects : all.filter((object) => !references.target(object));
  const wanted = type && shortName(type);
  const convert: typeof asDeclared = wanted && wanted !== 'OpenGraph' ? asDeclared : (_, value) => value;
  return found.flatMap((object): ParsedObject[] => {
    const types = typesOf(object);
    if (wanted && !types.some((name) => name === wanted || name.endsWith(`/${wanted}`))) return [];
    const filled = references.filled(object, convert);
    return [types.length === 0 ? filled : { ...filled, '@type': types.length > 1 ? types : types[0]! }];
  });
}
