import { constants, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { isIP, type Socket } from 'node:net';
import type { SecureContext, TLSSocket } from 'node:tls';
import { Cache } from '../../../base/collections.ts';
import { toError } from '../../../base/errors.ts';
import { sha1 } from '../../../base/hash.ts';
import { PortError, RequestError } from '../../../model/request/errors.ts';
import { bareHost } from '../../../model/web/host-patterns.ts';
import { type FetchBytes, Issuers } from './issuers.ts';

const MAX_FETCHED_ISSUERS = 3;
const NO_ISSUER = ['UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'UNABLE_TO_GET_ISSUER_CERT_LOCALLY', 'UNABLE_TO_GET_ISSUER_CERT'];
const UNTRUSTED = 'its issuer is not a trusted authority (NODE_EXTRA_CA_CERTS can add one)';
const CAUSES: Record<string, string> = {
  CERT_HAS_EXPIRED: 'it has expired',
  CERT_NOT_YET_VALID: 'it is not valid yet',
  DEPTH_ZERO_SELF_SIGNED_CERT: 'it is self-signed',
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  ERR_TLS_CERT_ALTNAME_INVALID: 'it is for another host name',
  ...Object.fromEntries(NO_ISSUER.map((code) => [code, UNTRUSTED])),
};

/** The certificates that a server leaves out of its chain. */
type Missing = readonly X509Certificate[];

/** One with issuers holds a copy of every root, so hosts that lack the same ones share it. */
const contexts = new Cache<SecureContext>(20);

/** Node's roots, which a context loses when it is given certificates of its own. */
function trustedRoots(): readonly string[] {
  const tls = process.getBuiltinModule('node:tls');
  const { getCACertificates } = tls as { getCACertificates?: () => string[] };
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  return (
    getCACertificates?.() ?? [
      ...tls.rootCertificates,
      ...(extra && existsSync(extra) ? [readFileSync(extra, 'utf8')] : []),
    ]
  );
}

function contextFor(issuers: Missing): SecureContext {
  const tls = process.getBuiltinModule('node:tls');
  const pems = issuers.map(String);
  const key = sha1(...pems);
  let context = contexts.get(key);
  if (!context) {
    context = tls.createSecureContext({
      ca: pems.length > 0 ? [...trustedRoots(), ...pems] : undefined,
      // Browsers do not offer plain Diffie-Hellman, so nobody notices a server whose key for it is too small.
      ciphers: `${tls.DEFAULT_CIPHERS}:!kDHE`,
      // Browsers talk to servers that lack secure renegotiation.
      secureOptions: constants.SSL_OP_LEGACY_SERVER_CONNECT,
    });
    contexts.set(key, context);
  }
  return context;
}

/** The furthest certificate from the server's own that it sent. */
function lastSent(socket: TLSSocket): X509Certificate {
  let last = socket.getPeerCertificate(true);
  for (const seen = new Set([last]); last.issuerCertificate && !seen.has(last.issuerCertificate); seen.add(last))
    last = last.issuerCertificate;
  return new X509Certificate(last.raw);
}

/** Whether a handshake failed because the server speaks none of the versions of HTTP that were offered. */
export function isProtocolRefused(error: unknown): boolean {
  return String((error as { code?: string } | undefined)?.code).endsWith('NO_APPLICATION_PROTOCOL');
}

export interface Handshake {
  /** Opens a socket to the server. One whose chain has a gap takes more than one. */
  open(): Promise<Socket>;
  readonly fetch: FetchBytes;
  readonly verifies: boolean;
  readonly offersHttp2: boolean;
  readonly signal: AbortSignal;
}

/** Makes TLS connections for one crawl, and remembers what each server's chain lacks. */
export class TlsClient {
  readonly #missing = new Cache<Missing>(1000);
  readonly #issuers = new Issuers();

  async connect(url: URL, handshake: Handshake, missing = this.#missing.get(url.host) ?? []): Promise<Socket> {
    const host = bareHost(url);
    const secureContext = contextFor(missing);
    const socket = process.getBuiltinModule('node:tls').connect({
      socket: await handshake.open(),
      host,
      servername: isIP(host) ? undefined : host.replace(/\.$/, ''),
      secureContext,
      // Node still verifies, and its verdict is read below. If it did the refusing too, the chain would be lost.
      rejectUnauthorized: false,
      ALPNProtocols: handshake.offersHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'],
    });
    socket.on('error', () => {});
    try {
      await once(socket, 'secureConnect', { signal: handshake.signal });
    } catch (cause) {
      socket.destroy();
      const { message, reason = message } = toError(cause) as Error & { reason?: string };
      const hint = isProtocolRefused(cause) ? ' It may speak only HTTP/2 (HTTP2_ENABLED).' : '';
      const options = { retryable: true, cause };
      throw new RequestError('tls error', `The handshake with ${url.host} failed: ${reason}.${hint}`, options);
    }
    if (socket.authorized || !handshake.verifies) {
      if (missing.length > 0) this.#missing.set(url.host, missing);
      return socket;
    }
    const code = String(socket.authorizationError);
    const last = NO_ISSUER.includes(code) && missing.length < MAX_FETCHED_ISSUERS && lastSent(socket);
    socket.destroy();
    this.#missing.set(url.host, []);
    const refusal = (why: string, options?: { retryable: boolean; cause: unknown }): RequestError =>
      new RequestError(
        'tls error',
        `The certificate of ${url.host} was refused: ${why} To accept it all the same, list the host in TLS_UNVERIFIED_HOSTS.`,
        options,
      );
    const issuer =
      last &&
      (await this.#issuers.of(last, handshake.fetch).catch((cause: unknown) => {
        if (cause instanceof PortError) throw cause;
        const retryable = cause instanceof RequestError && cause.retryable;
        const why = toError(cause).message.replace(/\.?$/, '.');
        throw refusal(`its issuer's certificate was not sent, and could not be fetched. ${why}`, { retryable, cause });
      }));
    if (!issuer) throw refusal(`${CAUSES[code] ?? 'it is not valid'} (${code}).`);
    return this.connect(url, handshake, [...missing, issuer]);
  }
}
