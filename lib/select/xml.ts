import { RequestError } from '../spider/failure.ts';
import { type Attributes, localName, type MarkupHandler, newAttributes } from './markup.ts';
import { readInSteps } from './reader.ts';
import { declaredPrefix, namespaceOf, prefixOf, type Scope, scopeWithin, type Tree, TreeBuilder } from './tree.ts';

const STEP_LENGTH = 64 * 1024;

/** Takes every element and attribute out of its namespace. */
export function removeNamespaces(tree: Tree): void {
  if (!tree.isXml) return;
  for (const node of tree.nodes) {
    node.scope = undefined;
    if (node.kind !== 'element') continue;
    node.name = node.local;
    node.uri = '';
    const attributes = newAttributes();
    for (const [name, value] of Object.entries(node.attributes)) {
      if (declaredPrefix(name) === undefined) attributes[localName(name)] ??= value;
    }
    node.setAttributes(attributes);
  }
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
      ? name === tag
      : localName(name) === localName(tag) && namespaceOf(name, scope) === wantedUri;
  const inherited = (outer: Scope | undefined): Scope | undefined =>
    Object.values(namespaces).includes(namespaceOf('', outer)) ? outer : { declared: new Map([['', '']]), outer };
  const scopes: (Scope | undefined)[] = [];
  const finished: Tree[] = [];
  let builder: TreeBuilder | undefined;
  const handler: MarkupHandler = {
    wantsText: true,
    open(name: string, attributes: () => Attributes) {
      if (!builder) {
        const scope = scopeWithin(scopes.at(-1), attributes());
        if (isWanted(name, scope)) builder = new TreeBuilder(true, inherited(scopes.at(-1)));
        else scopes.push(scope);
      }
      builder?.open(name, attributes);
    },
    close() {
      if (!builder) return void scopes.pop();
      builder.close();
      if (!builder.isAtTop) return;
      for (const [prefix, uri] of Object.entries(namespaces)) builder.tree.namespaces.set(prefix, uri);
      finished.push(builder.tree);
      builder = undefined;
    },
    text: (text) => builder?.text(text),
    comment: (text) => builder?.comment(text),
    instruction: (target, text) => builder?.instruction(target, text),
  };
  let isUnfinished = false;
  for (const _ of readInSteps(xml, true, handler, STEP_LENGTH)) {
    yield* finished.splice(0);
    isUnfinished = builder !== undefined || scopes.length > 0;
  }
  if (isUnfinished)
    throw new RequestError('truncated xml', 'The XML ends inside an element, so part of it is missing.');
}
