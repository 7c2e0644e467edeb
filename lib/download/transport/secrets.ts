import { unescape } from 'node:querystring';
import { toError } from '../../base/errors.ts';
import { formEscape } from '../../model/request/encode-body.ts';
import { PortError, RequestError } from '../../model/request/errors.ts';
import { headerBytes } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import { replaceAt, secretLabel, secretValue } from '../../model/request/secret.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import type { Answer } from './transport.ts';

/** A shorter value would be found by chance all over a page. */
const MIN_REDACTED_LENGTH = 6;

function escapeHtml(text: string, apostrophe: string): string {
  return text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('"', '&quot;')
    .replaceAll("'", apostrophe);
}

/** Takes the secrets that one request carried out of whatever comes back, as servers and libraries echo them. */
export class Redactor {
  /** Each spelling, as bytes, with its label. */
  readonly #labels = new Map<string, string>();

  add(name: string, value: string): void {
    if (value.length < MIN_REDACTED_LENGTH) return;
    const escaped = formEscape(value);
    const spellings = [
      value,
      escaped,
      escaped.replaceAll('+', '%20'),
      JSON.stringify(value).slice(1, -1),
      ...["'", '&#39;', '&#039;', '&#x27;'].map((apostrophe) => escapeHtml(value, apostrophe)),
    ];
    for (const spelling of spellings) this.#labels.set(headerBytes(spelling), secretLabel(name));
  }

  /** Of text with one character for each byte, as a header is. */
  text(bytes: string): string {
    for (const [spelling, label] of this.#labels) bytes = bytes.replaceAll(spelling, label);
    return bytes;
  }

  /** The same bytes, not a copy, if they hold no secret. */
  bytes<T extends Uint8Array>(bytes: T): T | Buffer {
    if (this.#labels.size === 0) return bytes;
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const isEchoed = [...this.#labels.keys()].some((spelling) => buffer.includes(spelling, 0, 'latin1'));
    return isEchoed ? Buffer.from(this.text(buffer.toString('latin1')), 'latin1') : bytes;
  }

  /** Cookies stay as they are, as the session depends on them. */
  answer({ url, status, headers, body }: Answer): Answer {
    const clean = Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name, name === 'set-cookie' ? value : this.text(value)]),
    );
    if (status >= 300 && status < 400 && clean.location !== headers.location) {
      throw new RequestError('secret in redirect', `It cannot be queued, as its URL holds a secret: ${clean.location}`);
    }
    return { url: url && this.text(url), status, headers: clean, body: this.bytes(body) };
  }

  error(thrown: unknown): unknown {
    const error = toError(thrown);
    const bytes = headerBytes(error.message);
    const redacted = this.text(bytes);
    if (redacted === bytes || error instanceof PortError) return thrown;
    // A new error, as the old one's stack and cause quote the message.
    const message = Buffer.from(redacted, 'latin1').toString();
    return error instanceof RequestError
      ? new RequestError(error.reason, message, { retryable: error.retryable })
      : new Error(message);
  }
}

/** A secret's value, which the redactor then knows. */
export async function revealSecret(name: string, ports: WorkerPorts, redactor?: Redactor): Promise<string> {
  const value = await secretValue(ports, name);
  redactor?.add(name, value);
  return value;
}

/** The request with the values of its listed secrets in their places. It must never leave the process. */
export async function revealSecrets(
  sealed: Request,
  ports: WorkerPorts,
  redactor = new Redactor(),
): Promise<{ request: Request; redactor: Redactor }> {
  let request: Request = { ...sealed, secrets: undefined };
  for (const { path, name, prefix = '' } of sealed.secrets ?? []) {
    const value = await revealSecret(name, ports, redactor);
    request = replaceAt(request, path, prefix + value);
    if (path[0] === 'proxy') redactor.add(name, unescape(URL.parse(prefix + value)?.password ?? ''));
  }
  const inAuth = sealed.secrets?.findLast(({ path }) => path[0] === 'auth');
  if (inAuth) {
    const { username, password } = request.auth as Record<'username' | 'password', string>;
    redactor.add(inAuth.name, Buffer.from(`${username}:${password}`).toString('base64'));
  }
  return { request, redactor };
}
