import { type Attributes, localName, newAttributes } from '../dom/markup.ts';
import { declaredPrefix, namespaceOf, prefixOf, type Scope, scopeWithin } from '../dom/namespaces.ts';
import { replay, type Tree } from '../dom/tree.ts';
import { TreeBuilder } from './tree-builder.ts';
import { streamXml, type XmlHandler } from './xml-reader.ts';

/** Takes every element and attribute out of its namespace. */
export function removeNamespaces(tree: Tree): void {
  if (!tree.isXml) return;
  tree.document.scope = undefined;
  for (const node of tree.document.elements) {
    node.scope = undefined;
    node.name = node.local;
    node.uri = '';
    const attributes = newAttributes();
    for (const [name, value] of Object.entries(node.attributes)) {
      if (declaredPrefix(name) === undefined) attributes[localName(name)] ??= value;
    }
    node.setAttributes(attributes);
  }
}

/** Registers the prefixes. If none names the root's default namespace, plain names are made to match it. */
function applyNamespaces(tree: Tree, namespaces: Readonly<Record<string, string>>): void {
  for (const [prefix, uri] of Object.entries(namespaces)) tree.namespaces.set(prefix, uri);
  const uri = namespaceOf('', tree.root.scope);
  if (!uri || Object.values(namespaces).includes(uri)) return;
  for (const node of tree.document.elements) if (node.uri === uri && node.name === node.local) node.uri = '';
}

/** In these, an element of the wanted name inside another can only mean that an end tag is missing. */
const FEED_ROOTS = ['rss', 'feed', 'RDF', 'urlset', 'sitemapindex'];

/** Builds a tree for each outermost element that is wanted. */
class ElementCollector implements XmlHandler {
  readonly wantsText = true;
  readonly finished: Tree[] = [];
  readonly #isWanted: (name: string, scope: Scope | undefined) => boolean;
  readonly #scopes: (Scope | undefined)[] = [];
  #builder: TreeBuilder | undefined;
  #name = '';
  #isFeed: boolean | undefined;

  constructor(isWanted: (name: string, scope: Scope | undefined) => boolean) {
    this.#isWanted = isWanted;
  }

  restarts(name: string): boolean {
    return this.#isFeed === true && this.#builder !== undefined && name === this.#name;
  }

  open(name: string, attributes: () => Attributes): void {
    if (!this.#builder) {
      const outer = this.#scopes.at(-1);
      const scope = scopeWithin(outer, attributes());
      this.#isFeed ??= FEED_ROOTS.includes(localName(name));
      this.#name = name;
      if (this.#isWanted(name, scope)) this.#builder = new TreeBuilder(true, outer);
      else this.#scopes.push(scope);
    }
    this.#builder?.open(name, attributes);
  }

  close(_name: string, isImplied?: boolean): void {
    const builder = this.#builder;
    if (!builder) return void this.#scopes.pop();
    builder.close();
    if (!builder.isAtTop) return;
    this.#builder = undefined;
    if (isImplied) this.#separate(builder.tree);
    else this.finished.push(builder.tree);
  }

  text(text: string): void {
    this.#builder?.text(text);
  }

  comment(text: string): void {
    this.#builder?.comment(text);
  }

  instruction(target: string, text: string): void {
    this.#builder?.instruction(target, text);
  }

  /** An element with no end tag has swallowed those that followed it, so each gets a tree of its own after all. */
  #separate(tree: Tree): void {
    let builder: TreeBuilder | undefined;
    const closeAll = (): void => {
      while (builder?.isAtTop === false) builder.close();
    };
    replay(tree.root, {
      wantsText: true,
      open: (name, attributes) => {
        if (name === this.#name) {
          closeAll();
          builder = new TreeBuilder(true, this.#scopes.at(-1));
          this.finished.push(builder.tree);
        }
        builder?.open(name, attributes);
      },
      close() {
        builder?.close();
        if (builder?.isAtTop) builder = undefined;
      },
      text: (text) => builder?.text(text),
    });
  }
}

/** A tree for each outermost element of this name. Only those of the latest step of the reader are in memory. */
export function* streamElements(
  xml: Iterable<string>,
  tag: string,
  namespaces: Readonly<Record<string, string>>,
): Generator<Tree> {
  const wantedUri = Object.hasOwn(namespaces, prefixOf(tag)) ? namespaces[prefixOf(tag)] : undefined;
  const collector = new ElementCollector((name, scope) =>
    wantedUri === undefined
      ? name === tag || tag === '*'
      : localName(name) === localName(tag) && namespaceOf(name, scope) === wantedUri,
  );
  for (const _ of streamXml(xml, collector)) {
    for (const tree of collector.finished.splice(0)) {
      applyNamespaces(tree, namespaces);
      yield tree;
    }
  }
}
