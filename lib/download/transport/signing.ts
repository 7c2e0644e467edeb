// Web Bot Auth: a crawler proves who it is by signing each request (RFC 9421) with a key that it publishes.
import { createPrivateKey, createPublicKey, hash, type KeyObject, randomBytes, sign } from 'node:crypto';
import { RequestError } from '../../model/request/errors.ts';
import { headerOf, withoutHeaders } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import { revealSecret } from './secrets.ts';
import type { Transport } from './transport.ts';

// `Signature-Agent` is a string. Cloudflare's page "Web Bot Auth" says that it refuses the dictionary of later drafts.

export const DIRECTORY_PATH = '/.well-known/http-message-signatures-directory';
/** Long enough for a slow connection and a clock that is off, and short enough to make a copied signature useless. */
const REQUEST_LIFE_SECS = 300;

export function badKey(secretName: string): string {
  return `The secret ${secretName} is not an Ed25519 private key. Make one with: openssl genpkey -algorithm ed25519`;
}

/** An Ed25519 private key. */
export class SigningKey {
  /** The public half, as a JSON Web Key. */
  readonly jwk: { readonly crv: string; readonly kty: string; readonly x: string };
  /** The thumbprint by which verifiers find it (RFC 7638). */
  readonly id: string;
  readonly #key: KeyObject;

  /** `text` is PEM, whose line breaks an environment variable may have lost, or a JSON Web Key. */
  static from(text: string): SigningKey | undefined {
    const der = Buffer.from(text.replace(/-----[A-Z ]+-----|\\[rn]/g, ''), 'base64');
    try {
      const key = text.trimStart().startsWith('{')
        ? createPrivateKey({ key: JSON.parse(text) as Record<string, string>, format: 'jwk' })
        : createPrivateKey({ key: der, format: 'der', type: 'pkcs8' });
      return key.asymmetricKeyType === 'ed25519' ? new SigningKey(key) : undefined;
    } catch {
      // The error could quote the key.
      return undefined;
    }
  }

  private constructor(key: KeyObject) {
    this.#key = key;
    this.jwk = { crv: 'Ed25519', kty: 'OKP', x: createPublicKey(key).export({ format: 'jwk' }).x! };
    this.id = hash('sha256', JSON.stringify(this.jwk), 'base64url');
  }

  /** The two headers of a signature over these components, by their identifiers. */
  headers(components: Record<string, string>, tag: string, nowMs: number, lifeSecs: number): Record<string, string> {
    const created = Math.floor(nowMs / 1000);
    const input =
      `(${Object.keys(components).join(' ')});created=${created};keyid="${this.id}";alg="ed25519"` +
      `;expires=${created + lifeSecs};nonce="${randomBytes(64).toString('base64')}";tag="${tag}"`;
    const lines = Object.entries({ ...components, '"@signature-params"': input }).map((pair) => pair.join(': '));
    const signature = sign(null, Buffer.from(lines.join('\n')), this.#key).toString('base64');
    return { 'Signature-Input': `sig1=${input}`, Signature: `sig1=:${signature}:` };
  }
}

function signed(request: Request, key: SigningKey, agent: string | undefined, nowMs: number): Request {
  const authority = ((headerOf(request, 'host') as string | undefined) || new URL(request.url).host).toLowerCase();
  const named = agent && JSON.stringify(new URL(agent).origin);
  const components = { '"@authority"': authority, ...(named && { '"signature-agent"': named }) };
  const headers = {
    ...withoutHeaders(request, (name) => /^signature(?:-input|-agent)?$/i.test(name)).headers,
    ...(named && { 'Signature-Agent': named }),
    ...key.headers(components, 'web-bot-auth', nowMs, REQUEST_LIFE_SECS),
  };
  return { ...request, headers };
}

/** Signs what a transport sends, if the settings name a key. Each hop and retry is signed as it leaves, after any wait. */
export function signing(transport: Transport, settings: ResolvedSettings, ports: WorkerPorts): Transport {
  const name = settings.webBotAuthKey?.secret;
  if (name === undefined) return transport;
  let known: { text: string; key: SigningKey | undefined } | undefined;
  return async (request, ...rest) => {
    const text = await revealSecret(name, ports);
    if (known?.text !== text) known = { text, key: SigningKey.from(text) };
    if (!known.key) throw new RequestError('bad signing key', badKey(name));
    return transport(signed(request, known.key, settings.webBotAuthAgent, ports.clock.now()), ...rest);
  };
}
