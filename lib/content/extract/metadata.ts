// What a page says about itself. Each field takes the first of its sources that has a usable value.
import { isPlainObject, type ParsedJson, type ParsedObject } from '../../base/json.ts';
import { decodeHTML } from 'entities/decode';
import { isoText, readDate } from '../data/calendar.ts';
import { typesOf, withNested } from '../data/structured.ts';
import { words } from '../dom/markup.ts';
import type { Tree } from '../dom/tree.ts';
import { oneLine } from '../text/walk.ts';

const ARTICLE = /Article$|Posting$|^Report$|^Review$|^Recipe$|^Question$/;

/** The tags in a page's head, and its JSON-LD. */
export class Declared {
  readonly tree: Tree;
  /** The objects that could describe the page itself, the likeliest first. */
  readonly subjects: ParsedObject[];
  readonly types: ReadonlySet<string>;
  readonly #meta = new Map<string, string>();
  readonly #byId = new Map<ParsedJson | undefined, ParsedObject>();

  constructor(tree: Tree, jsonLd: readonly ParsedObject[]) {
    this.tree = tree;
    for (const { attributes } of tree.elementsNamed('meta')) {
      const content = oneLine(attributes.content ?? '');
      for (const name of [attributes.property, attributes.name, attributes.itemprop, attributes['http-equiv']]) {
        if (name && content && !this.#meta.has(name.toLowerCase())) this.#meta.set(name.toLowerCase(), content);
      }
    }
    for (const object of withNested(jsonLd)) if (object['@id'] && object.name) this.#byId.set(object['@id'], object);
    const top = jsonLd.flatMap((object) => [object, object.mainEntity].filter(isPlainObject) as ParsedObject[]);
    const ofType = (pattern: RegExp): ParsedObject[] =>
      top.filter((each) => typesOf(each).some((type) => pattern.test(type)));
    this.subjects = [...ofType(ARTICLE), ...ofType(/Page$/)];
    this.types = new Set(top.flatMap(typesOf));
  }

  /** The contents of the `meta` tags with these names, in the order of the names. */
  meta(names: string): string[] {
    return words(names).flatMap((name) => this.#meta.get(name) ?? []);
  }

  /** For each subject that has it, a property as text. An object stands for its name. */
  property(name: string): string[] {
    if (this.subjects.length === 0) return [];
    const textOf = (value: ParsedJson | undefined): string => {
      const text = isPlainObject(value) ? (value.name ?? this.#byId.get(value['@id'])?.name) : value;
      return typeof text === 'string' ? oneLine(decodeHTML(text)) : '';
    };
    const texts = this.subjects.map((subject) => [...new Set([subject[name]].flat().map(textOf))].filter(Boolean));
    return texts.map((each) => each.join(', ')).filter(Boolean);
  }

  get title(): string {
    const title = this.tree
      .elementsNamed('title')
      .find(({ parent }) => parent?.name !== 'svg' && parent?.name !== 'symbol');
    return oneLine(title?.text ?? '');
  }
}

/** A BCP 47 tag in its usual case, as `en-US` for `en_us`. */
export function languageTag(text: string | undefined): string | undefined {
  const tag = /^[a-z]{2,3}(?:[-_][a-z\d]{2,8})*(?=$|[,;\s])/i.exec(text?.trim() ?? '')?.[0].replaceAll('_', '-');
  try {
    return tag && tag !== 'und' ? Intl.getCanonicalLocales(tag)[0] : undefined;
  } catch {
    return undefined;
  }
}

export function languageOf(declared: Declared, header: string | undefined): string | undefined {
  const { lang, 'xml:lang': xmlLang } = declared.tree.root.attributes;
  const tags = declared.meta('content-language og:locale dc.language language');
  return [lang, xmlLang, ...tags, ...declared.property('inLanguage'), header].map(languageTag).find(Boolean);
}

export function descriptionOf(declared: Declared): string | undefined {
  return (
    declared.meta('description og:description twitter:description dc.description')[0] ??
    declared.property('description')[0]
  );
}

export function canonicalOf(declared: Declared, linkHeader: string | undefined): (string | undefined)[] {
  const link = declared.tree
    .elementsNamed('link')
    .find(({ attributes }) => /(?:^|\s)canonical(?:\s|$)/i.test(attributes.rel ?? ''));
  return [
    link?.attributes.href,
    /<([^<>]*)>[^,<]*rel="?canonical/i.exec(linkHeader ?? '')?.[1],
    ...declared.meta('og:url'),
  ];
}

export function isoDate(text: string | undefined, language: string | undefined): string | undefined {
  // `en` alone does not say whether the day or the month comes first.
  const date = text === undefined ? undefined : readDate(text, language === 'en' ? undefined : language);
  // Systems write the start of their calendar for a date that was never set.
  return date && !/^(?:0|1970-01-01|1969-12-31)/.test(date.day) ? isoText(date) : undefined;
}
