import { decodeHTMLStrict } from 'entities/decode';
import { isPlainObject, MAX_NESTING, type ParsedObject } from '../../base/json.ts';
import { parseExactly, tidyJson } from '../../model/exact-json.ts';
import type { Node } from '../dom/tree.ts';
import { nodesOf, type Selection } from './selection.ts';

/** Templates escape values for HTML, which a script does not undo. A value that has tags is HTML, and needs its escapes. */
function unescaped(value: unknown, depth = 0): unknown {
  if (typeof value === 'string') return /<\/?[a-z][^<>]*>/i.test(value) ? value : decodeHTMLStrict(value);
  if (typeof value !== 'object' || !value || depth > MAX_NESTING) return value;
  if (Array.isArray(value)) return value.map((each) => unescaped(each, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, unescaped(each, depth + 1)]));
}

/** Pages wrap the JSON in comments or CDATA, put several objects in a row, and write it as loosely as JavaScript. */
function parseBlock(text: string): unknown {
  const tidy = tidyJson(/^[^"{]*\{\s*&(?:quot|#0*34|#x0*22);/i.test(text) ? decodeHTMLStrict(text) : text);
  try {
    const values = parseExactly(`[${tidy.slice(tidy.indexOf('{'), tidy.lastIndexOf('}') + 1)}]`);
    return /(?:&|\\u0026)#?\w+;/.test(tidy) ? unescaped(values) : values;
  } catch {
    return [];
  }
}

/** The JSON-LD that a script holds, or that it queues for Next.js to add to the page. */
function blockIn(script: Node): string | [] {
  const { type = '', src } = script.attributes;
  if (/^\s*application\/ld\+json/i.test(type)) return script.text;
  const queued = src === undefined && /^\(self\.__next_s=[^)]*\)\.push\(/.exec(script.text);
  if (!queued) return [];
  try {
    const [, given] = JSON.parse(script.text.slice(queued[0].length, script.text.lastIndexOf(')')));
    return given.type === 'application/ld+json' ? String(given.children) : [];
  } catch {
    return [];
  }
}

/** The objects in a page's JSON-LD blocks, with lists and `@graph` unpacked. A block that is not JSON is left out. */
export function jsonLdOf(root: Selection, type?: string): ParsedObject[] {
  const isOfType = (object: ParsedObject): boolean =>
    [object['@type']].flat().some((name) => typeof name === 'string' && (name === type || name.endsWith(`/${type}`)));
  return nodesOf(root)
    .flatMap(({ tree }) => tree.elementsNamed('script').flatMap(blockIn))
    .flatMap(parseBlock)
    .flatMap((value) => {
      if (!isPlainObject(value) || !value['@graph']) return value;
      return [value['@type'] ? value : [], value['@graph']].flat();
    })
    .filter((value): value is ParsedObject => isPlainObject(value) && (!type || isOfType(value as ParsedObject)));
}
