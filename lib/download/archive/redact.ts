import { unescape } from 'node:querystring';
import { isPlainObject } from '../../base/json.ts';
import { withQuery } from '../../model/request/encode-body.ts';
import type { Request } from '../../model/request/request.ts';
import { Redactor } from '../transport/secrets.ts';

const MASK = 'REDACTED';
const CREDENTIAL_HEADER = /authorization|authenticat\w+-info|token|secret|passw|session|api[-_]?key/i;
/** An API's token for its next page is no credential, and a reparse needs it. */
const PAGING_HEADER = /(?:next|page|paging|pagination|continuation|cursor)[-_]?token$/i;
// A `secretary`, a `sidebar` and an `author` have ordinary words for values, which must stay in pages.
const PASSWORD_FIELD = /pass(?:word|wd|phrase)|^(?:pass|pwd?)$|secret(?!ar)/i;
const SESSION_COOKIE = /sess|sid(?![a-z])|token|auth(?!ors?(?![a-z]))|login|jwt|[cx]srf|secret(?!ar)/i;
/** It holds what a visitor has seen or chosen, which pages show too. */
const CONTENT_COOKIE =
  /view|visit(?!or)|recent|last|product|sku|item|article|categor|search|lang|locale|currency|country|theme|name$/i;
/** What no word, slug, date or part number has: sixteen letters and digits in a row, or a UUID. */
const RUN = /[a-z\d]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;

type Content = Pick<Request, 'form' | 'json'>;
type Change = (text: string, name: string) => string;

function mapJson(value: unknown, change: Change, name = ''): unknown {
  if (typeof value === 'string') return change(value, name);
  if (Array.isArray(value)) return value.map((one) => mapJson(one, change, name));
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, mapJson(one, change, key)]));
}

/** A request's form and JSON, with each text in them changed. */
function mapFields({ form, json }: Content, change: Change): Content {
  return {
    form: form?.map(([name, value]) => [name, typeof value === 'string' ? change(value, name) : value]),
    json: mapJson(json, change) as typeof json,
  };
}

/** Whether a value is long or odd enough to be a credential. */
function mayBeToken(value: string): boolean {
  if (/^(?:\/|%2f|https?\b)/i.test(value)) return false;
  return value.length >= 16 || (value.length >= 8 && /\d/.test(value) && /[a-z]/i.test(value));
}

/** Whether a cookie's value is taken out of pages too. To do that to a product's number would spoil them for nothing. */
function isToken(name: string, value: string): boolean {
  const isRandom =
    mayBeToken(value) && (value.match(RUN) ?? []).some((run) => /\d/.test(run) || /[a-z][A-Z]/.test(run));
  if (SESSION_COOKIE.test(name)) return isRandom || !CONTENT_COOKIE.test(name);
  return isRandom && !CONTENT_COOKIE.test(name);
}

/** Takes the credentials out of one exchange's headers, and remembers them so as to find them wherever they are echoed. */
export class Credentials {
  /** What a site gave out, or may show again: cookies and tokens. */
  readonly #tokens = new Redactor();
  readonly #passwords = new Redactor();
  readonly #secrets: Redactor;

  /** `secrets` knows the values of the crawl's secrets. */
  constructor(secrets: Redactor) {
    this.#secrets = secrets;
  }

  #note(name: 'cookie' | 'header' | 'password', value: string): void {
    const found = name === 'password' ? this.#passwords : this.#tokens;
    for (const spelling of new Set([value, unescape(value)])) found.add(name, spelling);
  }

  #cookie(pair: string): string {
    const equals = pair.indexOf('=');
    const name = pair.slice(0, Math.max(0, equals)).trim();
    const value = pair.slice(equals + 1).replace(/^[\s"]+|[\s"]+$/g, '');
    if (isToken(name, value)) this.#note('cookie', value);
    // It may be either, so it goes only where a page shows it as a cookie.
    else if (mayBeToken(value) && !CONTENT_COOKIE.test(name)) this.#note('cookie', `${name}=${value}`);
    return `${pair.slice(0, equals + 1)}${value && MASK}`;
  }

  #header(name: string, value: string): string {
    if (/^cookie$/i.test(name)) return value.replace(/[^;]+/g, (pair) => this.#cookie(pair));
    if (/^set-cookie2?$/i.test(name)) return value.replace(/^[^;\n]+/gm, (pair) => this.#cookie(pair));
    if (/^(?:(?:content-)?location|refresh)$/i.test(name)) return value.replace(/^([^/?#]*\/\/)[^/?#]*@/, '$1');
    if (!CREDENTIAL_HEADER.test(name) || PAGING_HEADER.test(name)) return value;
    const credential = value.replace(/^\w+ +/, '');
    if (/authorization/i.test(name) || mayBeToken(credential)) this.#note('header', credential);
    return MASK;
  }

  /** Call it for both sides of an exchange before `text` or `bytes`. */
  maskHeaders(headers: Readonly<Record<string, string>>): Record<string, string> {
    return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, this.#header(name, value)]));
  }

  /** The request as it is sent, but for its credentials and with the labels of its secrets. */
  maskRequest(request: Request): Request {
    const { auth, cookies = {}, url } = request;
    const headers = { ...request.headers } as Record<string, string>;
    const { username, password } = (auth as Record<'username' | 'password', string> | undefined) ?? new URL(url);
    if (username || password) {
      this.#note('password', password);
      headers.Authorization = `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
    }
    const pairs = Object.entries(cookies).map(([name, value]) => `${name}=${value as string}`);
    if (pairs.length > 0) headers.Cookie = [headers.Cookie, ...pairs].filter(Boolean).join('; ');
    const fields = mapFields(request, (value, name) => {
      if (!PASSWORD_FIELD.test(name) || value.startsWith('[secret ')) return value;
      this.#note('password', value);
      return MASK;
    });
    return withQuery({ ...request, ...fields, headers: this.maskHeaders(headers) });
  }

  /**
   * The request that a spider would make in this one's place from archived pages, if that is another. A session id in a
   * link, or a form's token that is also a cookie, is only a label there.
   */
  asReparsed(request: Request): Request | undefined {
    let isChanged = false;
    const change = (text: string): string => {
      const labelled = this.#tokens.text(this.#secrets.text(text));
      isChanged ||= labelled !== text;
      return labelled;
    };
    const { url, body } = request;
    const changed = { ...request, ...mapFields(request, change), url: change(url), body: body && change(body) };
    return isChanged && URL.canParse(changed.url) ? changed : undefined;
  }

  /** Of text with one character for each byte, as a header or a URL is. */
  text(text: string): string {
    return this.#passwords.text(this.#tokens.text(this.#secrets.text(text)));
  }

  /** The same bytes, not a copy, if they hold nothing. */
  bytes(bytes: Uint8Array): Uint8Array {
    return this.#passwords.bytes(this.#tokens.bytes(this.#secrets.bytes(bytes)));
  }
}
