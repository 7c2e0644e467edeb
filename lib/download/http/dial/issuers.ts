import { X509Certificate } from 'node:crypto';
import { Cache } from '../../../base/collections.ts';

/** A certificate names few addresses for its issuer, and real chains are short. */
const MAX_ADDRESSES = 3;
/** Real bundles hold two or three. */
const MAX_CANDIDATES = 50;

export type FetchBytes = (url: URL) => Promise<Buffer>;

/** The certificates in a file: DER, PEM, or a PKCS #7 bundle, in which they stand whole among other structures. */
function certificatesIn(file: Buffer): X509Certificate[] {
  const blocks = file.toString('latin1').match(/(?<=-----\r?\n)[\w+/=\s]+(?=-----END)/g);
  const der = blocks ? Buffer.concat(blocks.map((block) => Buffer.from(block, 'base64'))) : file;
  const found: X509Certificate[] = [];
  const LONG_SEQUENCE = Buffer.from([0x30, 0x82]);
  for (let at = 0, tries = 0; tries < MAX_CANDIDATES && (at = der.indexOf(LONG_SEQUENCE, at)) >= 0; tries++) {
    try {
      found.push(new X509Certificate(der.subarray(at, at + 4 + der.readUInt16BE(at + 2))));
      at += found.at(-1)!.raw.length;
    } catch {
      at++;
    }
  }
  return found;
}

/** Fetches the certificates that servers leave out of their chains, from the addresses in the chains, as browsers do. */
export class Issuers {
  readonly #files = new Cache<Promise<X509Certificate[]> | undefined>(100);

  /** The certificate that signed this one. It throws, with the cause, if an address is named but does not give it. */
  async of(certificate: X509Certificate, fetch: FetchBytes): Promise<X509Certificate | undefined> {
    const named = certificate.infoAccess?.match(/(?<=^CA Issuers - URI:)http:\/\/\S+/gim) ?? [];
    let failure: unknown;
    for (const address of named.slice(0, MAX_ADDRESSES)) {
      try {
        const issuer = (await this.#file(address, fetch)).find(
          (one) => certificate.checkIssued(one) && certificate.verify(one.publicKey),
        );
        // OpenSSL trusts any self-signed certificate that it is given. Others only help it on to a root that it has.
        if (issuer) return issuer.checkIssued(issuer) ? undefined : issuer;
        this.#files.set(address, undefined);
        throw new Error(`${address} does not hold it.`);
      } catch (error) {
        failure = error;
      }
    }
    if (failure) throw failure;
    return undefined;
  }

  #file(address: string, fetch: FetchBytes): Promise<X509Certificate[]> {
    let file = this.#files.get(address);
    if (!file) {
      this.#files.set(address, (file = fetch(new URL(address)).then(certificatesIn)));
      file.catch(() => this.#files.set(address, undefined));
    }
    return file;
  }
}
