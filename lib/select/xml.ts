import { type Attributes, localName, type MarkupHandler, newAttributes } from './markup.ts';
import { declaredPrefix, namespaceOf, prefixOf, type Scope, scopeWithin } from './namespaces.ts';
import { streamXml } from './reader.ts';
import { TreeBuilder } from './tree-builder.ts';
import type { Tree } from './tree.ts';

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

/** A tree for each outermost element of this name. Only those of the latest step of the reader are in memory. */
export function* streamElements(
  xml: string,
  tag: string,
  namespaces: Readonly<Record<string, string>>,
): Generator<Tree> {
  const wantedUri = Object.hasOwn(namespaces, prefixOf(tag)) ? namespaces[prefixOf(tag)] : undefined;
  const isWanted = (name: string, scope: Scope | undefined): boolean =>
    wantedUri === undefined
      ? name === tag || tag === '*'
      : localName(name) === localName(tag) && namespaceOf(name, scope) === wantedUri;
  const scopes: (Scope | undefined)[] = [];
  const finished: Tree[] = [];
  let builder: TreeBuilder | undefined;
  const handler: MarkupHandler = {
    wantsText: true,
    open(name: string, attributes: () => Attributes) {
      if (!builder) {
        const scope = scopeWithin(scopes.at(-1), attributes());
        if (isWanted(name, scope)) builder = new TreeBuilder(true, scopes.at(-1));
        else scopes.push(scope);
      }
      builder?.open(name, attributes);
    },
    close() {
      if (!builder) return void scopes.pop();
      builder.close();
      if (!builder.isAtTop) return;
      applyNamespaces(builder.tree, namespaces);
      finished.push(builder.tree);
      builder = undefined;
    },
    text: (text) => builder?.text(text),
    comment: (text) => builder?.comment(text),
    instruction: (target, text) => builder?.instruction(target, text),
  };
  for (const _ of streamXml(xml, handler)) yield* finished.splice(0);
}
