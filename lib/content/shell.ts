import { sha1 } from '../base/hash.ts';
import { type Attributes, words } from './dom/markup.ts';
import { read } from './parser/reader.ts';
import { setOf } from './text/traits.ts';

/** What a page's HTML tells of whether its scripts have yet to fill it. */
export interface Look {
  readonly hasScripts: boolean;
  /** It shows nothing but its site's furniture and a word about loading. */
  readonly isBlank: boolean;
  /** Names for its empty elements that a script may be meant to fill, such as `div#app`. */
  readonly holes: readonly string[];
  /** Names for other grounds for doubt: little text, and scripts in the page that write to it. */
  readonly doubts: readonly string[];
  /** Characters of text, furniture and white space aside. */
  readonly textLength: number;
  readonly links: number;
  readonly title: string;
}

const UNSEEN = setOf('script style noscript template title svg');
const FURNITURE = setOf('nav header footer aside dialog');
/** They show something with no text. */
const SHOWN = setOf('img picture video audio canvas iframe object embed input select textarea');
const CONTAINERS = setOf('div main section article ul ol dl table tbody h1 h2 p');

const SCRIPT_TYPE = /^(?:module|(?:text|application)\/(?:(?:java|ecma)script|babel).*|)$/i;
const WRITES = /innerHTML|innerText|textContent|insertAdjacent|document\.write|replaceChildren|\.append(?:Child)?\(/;
const PLACEHOLDER = /^\W*(?:loading|please wait|one moment|fetching)\b|\b(?:enable|requires?) javascript|^[.…\s]*$/i;
const MAX_PLACEHOLDER_LENGTH = 120;
const WAITING = /load(?:ing|er)|spinner|skeleton|placeholder/i;
/** Scripts do fill these, but with nothing that a crawl is after. */
const WIDGET =
  /cookie|consent|banner|modal|toast|overlay|portal|tooltip|chat|fb-root|advert|(?:^|[^a-z])ads?(?![a-z])/i;
const LITTLE_TEXT = 200;
const MAX_SIGNS = 20;

/** An open element, and how much the page had shown before it. */
interface Open {
  readonly attributes: Attributes;
  readonly shown: number;
}

const withoutNumbers = (text: string): string => text.replace(/\d+/g, '0');
const digest = (parts: Iterable<string>): string => sha1(...[...parts].sort()).slice(0, 8);
/** The pages of one template differ in their scripts' strings and numbers. */
const shapeOf = (code: string): string => digest([code.replace(/"[^"\n]*"|'[^'\n]*'|`[^`]*`|\d+/g, '')]);

/** The name of an empty element, if it looks like a place for a script's output. `named` holds the words of the page's scripts. */
function holeName(name: string, { id = '', class: classes = '' }: Attributes, named: Set<string>): string | undefined {
  if (WIDGET.test(`${name} ${id} ${classes}`)) return undefined;
  if (id && (CONTAINERS.has(name) || named.has(id))) return `${name}#${withoutNumbers(id)}`.slice(0, 60);
  if (name === 'main' || name === 'tbody' || name.includes('-')) return name.slice(0, 60);
  const telling = words(classes).find((word) => WAITING.test(word) || named.has(word));
  return telling && `${name}.${withoutNumbers(telling)}`.slice(0, 60);
}

/** Reads a page once, and builds no tree. */
export function lookAt(html: string): Look {
  const stack: Open[] = [];
  const empties: [name: string, attributes: Attributes][] = [];
  const [tags, sources, codes] = [new Set<string>(), new Set<string>(), [] as string[]];
  let [unseen, furniture, textLength, shown, links, title, inside] = [0, 0, 0, 0, 0, '', ''];
  read(html, false, {
    wantsText: true,
    open(name, getAttributes) {
      const attributes = getAttributes();
      stack.push({ attributes, shown });
      inside = name === 'script' && !SCRIPT_TYPE.test(attributes.type?.trim() ?? '') ? 'data' : name;
      if (inside === 'script') sources.add(withoutNumbers(attributes.src?.split('?', 1)[0] ?? ''));
      if (attributes.onload !== undefined) sources.add('onload');
      if (UNSEEN.has(name)) unseen++;
      if (FURNITURE.has(name)) furniture++;
      if (name === 'a' && unseen === 0) links++;
      if (unseen + furniture > 0) return;
      tags.add(name);
      if (SHOWN.has(name)) shown++;
    },
    text(text) {
      if (inside === 'script') codes.push(text);
      if (inside === 'title') title ||= text.trim();
      if (unseen + furniture > 0 || (text.length < MAX_PLACEHOLDER_LENGTH && PLACEHOLDER.test(text))) return;
      const { length } = text.replace(/\s+/g, '');
      textLength += length;
      shown += length;
    },
    close(name) {
      const opened = stack.pop()!;
      inside = '';
      if (unseen + furniture === 0 && shown === opened.shown && !SHOWN.has(name))
        empties.push([name, opened.attributes]);
      if (UNSEEN.has(name)) unseen--;
      if (FURNITURE.has(name)) furniture--;
    },
  });
  const writers = codes.filter((code) => WRITES.test(code));
  const named = new Set(writers.flatMap((code) => code.match(/(?<=["'`#.])[\w-]+(?=["'`])/g) ?? []));
  const holes = new Set(empties.flatMap(([name, attributes]) => holeName(name, attributes, named) ?? []));
  const doubts = new Set([
    ...(textLength < LITTLE_TEXT ? [`short ${digest([...tags, ...sources])}`] : []),
    ...writers.map((code) => `script ${shapeOf(code)}`),
  ]);
  return {
    hasScripts: sources.size > 0,
    isBlank: shown === 0,
    holes: [...holes].slice(0, MAX_SIGNS),
    doubts: [...doubts].slice(0, MAX_SIGNS),
    textLength,
    links,
    title,
  };
}
