import { isPlainObject, type ParsedObject } from '../../base/json.ts';
import { parseExactly, tidyJson } from '../../model/exact-json.ts';
import type { Selection } from './selection.ts';

/** Pages wrap the JSON in comments or CDATA, put several objects in a row, and write it as loosely as JavaScript. */
function parseBlock(text: string): unknown {
  const tidy = tidyJson(text);
  try {
    return parseExactly(`[${tidy.slice(tidy.indexOf('{'), tidy.lastIndexOf('}') + 1)}]`);
  } catch {
    return [];
  }
}

/** The objects in a page's JSON-LD blocks, with lists and `@graph` unpacked. A block that is not JSON is left out. */
export function jsonLdOf(root: Selection, type?: string): ParsedObject[] {
  const isOfType = (object: ParsedObject): boolean =>
    [object['@type']].flat().some((name) => typeof name === 'string' && (name === type || name.endsWith(`/${type}`)));
  return root
    .css('script[type^="application/ld+json" i]::text')
    .getAll()
    .flatMap(parseBlock)
    .flatMap((value) => {
      if (!isPlainObject(value) || !value['@graph']) return value;
      return [value['@type'] ? value : [], value['@graph']].flat();
    })
    .filter((value): value is ParsedObject => isPlainObject(value) && (!type || isOfType(value as ParsedObject)));
}
