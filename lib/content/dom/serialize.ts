import { type Attributes, RAW_TEXT_ELEMENTS, VOID_ELEMENTS } from './markup.ts';
import { type Node, replay } from './tree.ts';

const ESCAPES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
const BOOLEAN_ATTRIBUTE =
  /^(?:checked|compact|declare|defer|disabled|ismap|multiple|nohref|noresize|noshade|nowrap|readonly|selected)$/;

function escape(text: string, characters: RegExp): string {
  return text.replace(characters, (character) => ESCAPES[character] ?? `&#${character.charCodeAt(0)};`);
}

function attributeMarkup(attributes: Attributes, isXml: boolean): string {
  let markup = '';
  for (const name in attributes) {
    const value = attributes[name]!;
    if (!isXml && BOOLEAN_ATTRIBUTE.test(name) && (value === '' || value === name)) markup += ` ${name}`;
    else markup += ` ${name}="${escape(value, isXml ? /[&<>"\t\n\r]/g : /[&<>"]/g)}"`;
  }
  return markup;
}

/** With the namespaces that an element inherits, so that its markup stands alone. */
function withDeclarations(element: Node): Attributes {
  const declarations: Record<string, string> = {};
  for (let scope = element.scope; scope; scope = scope.outer) {
    for (const [prefix, uri] of scope.declared) declarations[prefix ? `xmlns:${prefix}` : 'xmlns'] ??= uri;
  }
  return { ...declarations, ...element.attributes };
}

/** The value of a text or attribute node, and the markup of any other. */
export function serialize(node: Node): string {
  if (node.kind === 'text' || node.kind === 'attribute') return node.text;
  const { isXml } = node.tree;
  let markup = '';
  let isRaw = false;
  /** An XML start tag stays unfinished until it is known whether the element is empty. */
  let unfinished = '';
  const add = (more: string): void => {
    markup += unfinished + more;
    unfinished = '';
  };
  replay(node, {
    wantsText: true,
    open(name, attributes) {
      const isTop = markup === '' && node.kind === 'element';
      add(`<${name}${attributeMarkup(isXml && isTop ? withDeclarations(node) : attributes(), isXml)}`);
      unfinished = '>';
      isRaw = !isXml && RAW_TEXT_ELEMENTS.has(name);
    },
    close(name) {
      isRaw = false;
      if (isXml && unfinished) unfinished = '/>';
      add(unfinished === '/>' || (!isXml && VOID_ELEMENTS.has(name)) ? '' : `</${name}>`);
    },
    text: (text) => add(isRaw ? text : escape(text, /[&<>]/g)),
    comment: (text) => add(`<!--${text}-->`),
    instruction: (target, text) => add(`<?${target} ${text}?>`),
  });
  return markup;
}
