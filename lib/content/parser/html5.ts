import { defaultTreeAdapter, type DefaultTreeAdapterTypes as Parse5, parse, parseFragment } from 'parse5';
import { RequestError } from '../../model/request/errors.ts';
import { assertDepth, type Attributes, type MarkupHandler, newAttributes } from '../dom/markup.ts';

function attributesOf({ attrs }: Parse5.Element): Attributes {
  const attributes = newAttributes();
  for (const { prefix, name, value } of attrs)
    attributes[(prefix ? `${prefix}:${name}` : name).toLowerCase()] ??= value;
  return attributes;
}

function withinLimits(html: string): typeof defaultTreeAdapter {
  let depth = 0;
  // The shortest tag has three characters, and an empty page has three elements.
  let elementsLeft = html.length + 3;
  const attributeNames = new Map<Parse5.Element, Set<string>>();
  const insertBefore: typeof defaultTreeAdapter.insertBefore = (parent, node, table) => {
    // What is misplaced in a table goes before it. The table is last, and parse5 would search from the first.
    parent.childNodes.splice(parent.childNodes.lastIndexOf(table), 0, node);
    node.parentNode = parent;
  };
  return {
    ...defaultTreeAdapter,
    // parse5 searches its stack at most tags, so the limit has to stop it while it parses.
    onItemPush: () => assertDepth(++depth),
    onItemPop: () => depth--,
    createElement(...args) {
      // Each new paragraph repeats every formatting element that was left open, which can fill any memory.
      if (elementsLeft-- > 0) return defaultTreeAdapter.createElement(...args);
      throw new RequestError(
        'too many elements',
        'Unclosed tags give the page more elements than characters, which is the limit.',
      );
    },
    // For a repeated `<html>` or `<body>`, parse5 would list the names so far each time.
    adoptAttributes(element, attrs) {
      const names = attributeNames.get(element) ?? new Set(element.attrs.map(({ name }) => name));
      attributeNames.set(element, names);
      for (const attr of attrs) if (names.size < names.add(attr.name).size) element.attrs.push(attr);
    },
    insertBefore,
    insertTextBefore: (parent, text, table) => insertBefore(parent, defaultTreeAdapter.createTextNode(text), table),
  };
}

function childrenOf(element: Parse5.Element): Parse5.ChildNode[] {
  const { childNodes } = 'content' in element ? (element as Parse5.Template).content : element;
  const [only] = childNodes;
  if (element.tagName !== 'noscript' || childNodes.length !== 1 || !defaultTreeAdapter.isTextNode(only!))
    return childNodes;
  // It is read apart, so that the rest of the tree is still that of a browser that runs scripts.
  return parseFragment(only.value, { treeAdapter: withinLimits(only.value), scriptingEnabled: false }).childNodes;
}

/** Reads HTML into a handler as a browser builds it. Names are in lower case, in SVG too. */
export function readHtml5(html: string, handler: MarkupHandler): void {
  // A string stands for the end of the element of that name.
  const pending: (Parse5.ChildNode | string)[] = parse(html, {
    treeAdapter: withinLimits(html),
  }).childNodes.toReversed();
  let unscripted = 0;
  for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
    if (typeof node === 'string') {
      if (node === 'noscript') unscripted--;
      handler.close(node);
    } else if (defaultTreeAdapter.isTextNode(node)) handler.text(node.value);
    else if (defaultTreeAdapter.isCommentNode(node)) handler.comment?.(node.data);
    else if (defaultTreeAdapter.isElementNode(node)) {
      const element = node;
      const name = element.tagName.toLowerCase();
      handler.open(name, () => attributesOf(element));
      pending.push(name);
      const children = name === 'noscript' && unscripted++ > 0 ? element.childNodes : childrenOf(element);
      for (const child of children.toReversed()) pending.push(child);
    }
  }
}
