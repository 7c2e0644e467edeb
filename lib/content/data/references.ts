import { isPlainObject, MAX_NESTING, type ParsedJson, type ParsedObject } from '../../base/json.ts';

/** An object with no more than these only points at a thing, and may label it. */
const POINTING = new Set(['@id', '@type', 'name', 'url']);
/** References can name each other many times over. Past this many copied values, they stay as they are. */
const MAX_COPIED = 200_000;

const typeOf = (object: ParsedObject): string =>
  String([object['@type']].flat().filter((type) => typeof type === 'string'));

/** The things that a page describes under an `@id`, to put in the place of references to them. */
export class References {
  readonly #described = new Map<string, ParsedObject[]>();
  readonly #resolve: ((href: string) => string | undefined) | undefined;
  readonly #within = new Set<string>();
  #left = MAX_COPIED;

  /** `objects` are all the page's, at any depth. */
  constructor(objects: readonly ParsedObject[], resolve?: (href: string) => string | undefined) {
    this.#resolve = resolve;
    for (const object of objects) {
      const id = this.#idOf(object);
      if (id === undefined || Object.keys(object).every((key) => key.startsWith('@'))) continue;
      const known = this.#described.get(id) ?? [];
      if (known.length < 20) this.#described.set(id, [...known, object]);
    }
  }

  #idOf({ '@id': id }: ParsedObject): string | undefined {
    return typeof id === 'string' && id !== '' ? (this.#resolve?.(id) ?? id) : undefined;
  }

  /** The thing that an object only points at. Pages reuse ids, so one that fits things of two types names neither. */
  target(object: ParsedObject): ParsedObject | undefined {
    if (!('@id' in object) || !Object.keys(object).every((key) => POINTING.has(key))) return undefined;
    const size = (other: ParsedObject): number => Object.keys(other).length;
    const fitting = (this.#described.get(this.#idOf(object) ?? '') ?? []).filter(
      (other) => size(other) > size(object) && typeOf(other).includes(typeOf(object)),
    );
    if (new Set(fitting.map(typeOf).filter(Boolean)).size > 1) return undefined;
    return fitting.sort((a, b) => size(b) - size(a))[0];
  }

  /** A copy with its references filled in, but for those that lead back to an object around them. */
  filled(
    object: ParsedObject,
    convert: (name: string, value: ParsedJson) => ParsedJson | undefined,
    depth = 0,
  ): ParsedObject {
    const copy = (value: ParsedJson, level: number): ParsedJson => {
      this.#left--;
      if (level > MAX_NESTING) return value;
      if (Array.isArray(value)) return value.map((each) => copy(each, level + 1));
      return isPlainObject(value) ? this.filled(value, convert, level + 1) : value;
    };
    const id = this.#idOf(object);
    const isNew = id !== undefined && !this.#within.has(id);
    const target = isNew && this.#left > 0 && depth < MAX_NESTING / 4 ? this.target(object) : undefined;
    if (isNew) this.#within.add(id);
    const entries = Object.entries({ ...target, ...object }).flatMap(([name, value]) => {
      const converted = convert(name, copy(value, depth));
      return converted === undefined ? [] : [[name, converted] as const];
    });
    if (isNew) this.#within.delete(id);
    return Object.fromEntries(entries);
  }
}
