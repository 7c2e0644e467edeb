import { isPlainObject, MAX_NESTING } from '../../base/json.ts';
import { RequestError, throughPort } from './errors.ts';

/** A reference to a secret, as `secret()` makes it. */
export class Secret {
  /** The secret's name. */
  readonly secret: string;
  readonly prefix: string | undefined;

  constructor(name: string, prefix?: string) {
    this.secret = name;
    this.prefix = prefix;
  }

  /** Throws, as the value is not known until the download. */
  toString(): never {
    throw new TypeError(
      `A secret cannot be part of a string. For text before it, use secret('${this.secret}', { prefix: 'Bearer ' }).`,
    );
  }
}

/**
 * Stands for a password or token until the download, so that the value is never queued or stored.
 * Locally it is the environment variable `name`. `prefix` goes before the value, as `Bearer ` does.
 */
export function secret(name: string, options: { prefix?: string } = {}): Secret {
  if (!/^[\w/+=.@:-]{1,512}$/.test(name)) throw new TypeError("secret() takes a secret's name, such as SHOP_PASSWORD.");
  return new Secret(name, options.prefix);
}

export async function secretValue(
  source: { secret(name: string): Promise<string | undefined> },
  name: string,
): Promise<string> {
  const value = await throughPort(source.secret(name));
  if (value !== undefined) return value;
  const remedy =
    "Locally, set the environment variable of that name; deployed, add it to the stack's secrets, and see that it exists in AWS and may be read.";
  throw new RequestError('missing secret', `There is no secret ${name}. ${remedy}`);
}

/** JSON in which any string may be a secret. */
export type JsonWithSecrets =
  | string
  | number
  | bigint
  | boolean
  | null
  | Secret
  | readonly JsonWithSecrets[]
  | { readonly [key: string]: JsonWithSecrets | undefined };

/** A place in a request that a secret is to fill. */
export interface SecretPlace {
  readonly path: readonly string[];
  readonly name: string;
  readonly prefix?: string;
}

interface Sealable {
  readonly secrets?: readonly SecretPlace[];
}

/** The options of a request that may hold secrets. */
export const SECRET_OPTIONS = ['headers', 'form', 'json', 'cookies', 'auth', 'proxy'];

/** What stands in for a secret's value. It is only a label: nothing is ever resolved because it looks like this. */
export function secretLabel(name: string): string {
  return `[secret ${name}]`;
}

function valueAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce((parent, key) => (parent as Record<string, unknown> | null | undefined)?.[key], value);
}

/** A copy with another value at a path that exists. */
export function replaceAt<T>(value: T, [key, ...rest]: readonly string[], replacement: unknown): T {
  if (key === undefined) return replacement as T;
  const child = replaceAt(valueAt(value, [key]), rest, replacement);
  return (Array.isArray(value) ? value.with(Number(key), child) : { ...value, [key]: child }) as T;
}

function findSecrets(value: unknown, path: readonly string[], found: SecretPlace[]): void {
  if (value instanceof Secret) found.push({ path, name: value.secret, prefix: value.prefix });
  else if (Array.isArray(value) || isPlainObject(value)) {
    if (path.length > MAX_NESTING) throw new TypeError(`${path[0]} is circular or nested over ${MAX_NESTING} deep`);
    for (const key of Object.keys(value)) {
      const child = (value as Record<string, unknown>)[key];
      if (typeof child === 'object') findSecrets(child, [...path, key], found);
    }
  }
}

/**
 * Moves a request's secrets out of its values into the list `secrets`, and forgets listed places that are gone.
 * Only a `Secret` object can add to that list, and no scraped text or JSON can be one.
 */
export function sealSecrets<T extends Sealable>(request: T): T {
  const found: SecretPlace[] = [];
  for (const option of SECRET_OPTIONS) {
    const value = (request as Record<string, unknown>)[option];
    if (value !== undefined) findSecrets(value, [option], found);
  }
  if (found.length === 0 && !request.secrets) return request;
  const kept = request.secrets?.filter(({ path, name }) => valueAt(request, path) === secretLabel(name)) ?? [];
  const secrets = [...kept, ...found];
  const sealed = found.reduce((result, { path, name }) => replaceAt(result, path, secretLabel(name)), request);
  return { ...sealed, secrets: secrets.length > 0 ? secrets : undefined };
}
