import { isPlainObject, type JsonObject } from '../base/json.ts';
import type { Selection } from './selection.ts';

/** Pages wrap the JSON in comments or CDATA, end it with a semicolon, and leave line breaks in its strings. */
function parseBlock(text: string): unknown {
  const start = text.search(/\{|\[\s*\{/);
  const end = text.lastIndexOf('}') + 1;
  const json = text.slice(start, end).replace(/[\t\n\r]/g, ' ') + (text[start] === '[' ? ']' : '');
  try {
    return JSON.parse(json);
  } catch {
    return [];
  }
}

/** The objects in a page's JSON-LD blocks, with lists and `@graph` unpacked. A block that is not JSON is left out. */
export function jsonLdOf(root: Selection, type?: string): JsonObject[] {
  const isOfType = (object: JsonObject): boolean =>
    [object['@type']].flat().some((name) => typeof name === 'string' && (name === type || name.endsWith(`/${type}`)));
  return root
    .css('script[type^="application/ld+json" i]::text')
    .getAll()
    .flatMap(parseBlock)
    .flatMap((value) => {
      if (!isPlainObject(value) || !value['@graph']) return value;
      return [value['@type'] ? value : [], value['@graph']].flat();
    })
    .filter((value): value is JsonObject => isPlainObject(value) && (!type || isOfType(value as JsonObject)));
}
