/** A cookie as the ledger holds it. Its name and value are bytes, one character each. */
export interface StoredCookie {
  readonly key: string;
  readonly value: string;
  readonly domain: string;
  readonly path: string;
  readonly hostOnly: boolean;
  readonly secure: boolean;
  /** Epoch milliseconds. Without it, the cookie lasts as long as the crawl. */
  readonly expiresAt?: number;
  /** A page's scripts cannot read it. */
  readonly httpOnly?: true;
  /** It was set with `SameSite=None`, so a browser sends it from other sites' pages too. */
  readonly crossSite?: true;
}
