import type { Attributes } from './markup.ts';

/** The namespaces that one element declares, by prefix ('' for the default), and those around it. */
export interface Scope {
  readonly declared: ReadonlyMap<string, string>;
  readonly outer: Scope | undefined;
}

const XML_NAMESPACE = 'http://www.w3.org/XML/1998/namespace';

/** The prefix that an attribute of this name declares, if it declares one. */
export function declaredPrefix(name: string): string | undefined {
  return name === 'xmlns' || name.startsWith('xmlns:') ? name.slice('xmlns:'.length) : undefined;
}

export function scopeWithin(outer: Scope | undefined, attributes: Attributes): Scope | undefined {
  let declared: Map<string, string> | undefined;
  for (const name in attributes) {
    const prefix = declaredPrefix(name);
    if (prefix !== undefined) (declared ??= new Map()).set(prefix, attributes[name]!);
  }
  return declared ? { declared, outer } : outer;
}

export function prefixOf(name: string): string {
  return name.slice(0, Math.max(0, name.indexOf(':')));
}

/** The namespace of an element's name, or ''. */
export function namespaceOf(name: string, innermost: Scope | undefined): string {
  const prefix = prefixOf(name);
  for (let scope = innermost; scope; scope = scope.outer) {
    const uri = scope.declared.get(prefix);
    if (uri !== undefined) return uri;
  }
  return prefix === 'xml' ? XML_NAMESPACE : '';
}
