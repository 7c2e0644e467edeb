import type { Served } from '../../../worker/browser.ts';

const MAX_BYTES = 48 * 1024 * 1024;
/** What an entry is taken to cost besides its body. */
const OVERHEAD_BYTES = 2048;
const LIFE_MS = 600_000;

interface Asset {
  readonly until: number;
  readonly bytes: number;
  readonly served: Served;
}

function isKept({ status, headers }: Served): boolean {
  return (
    status === 200 &&
    !/no-store/i.test(headers['cache-control'] ?? '') &&
    !/\*|cookie|referer/i.test(headers.vary ?? '')
  );
}

/** The scripts and styles of recent pages. Most sites would have them revalidated, which costs the host a request each. */
export class Assets {
  /** The longest unused first. */
  readonly #kept = new Map<string, Asset>();
  readonly #pending = new Map<string, Promise<unknown>>();
  #bytes = 0;

  /** What is kept under `key`, or else what `download` gives. Pages that ask at once share one download. */
  async get(key: string, download: () => Promise<Served>): Promise<Served> {
    if (this.#pending.has(key)) await this.#pending.get(key);
    const known = this.#remove(key);
    if (known && known.until > Date.now()) return this.#add(key, known);
    const downloading = download().then((served) => {
      const { 'set-cookie': _, ...headers } = served.headers;
      const bytes = served.body.length + OVERHEAD_BYTES;
      if (isKept(served)) this.#add(key, { until: Date.now() + LIFE_MS, bytes, served: { ...served, headers } });
      return served;
    });
    // One page's failure, as at its limit of bytes, is not another's.
    this.#pending.set(key, Promise.allSettled([downloading]));
    return downloading.finally(() => this.#pending.delete(key));
  }

  #remove(key: string): Asset | undefined {
    const asset = this.#kept.get(key);
    this.#kept.delete(key);
    this.#bytes -= asset?.bytes ?? 0;
    return asset;
  }

  #add(key: string, asset: Asset): Served {
    this.#remove(key);
    this.#kept.set(key, asset);
    this.#bytes += asset.bytes;
    for (const oldest of this.#kept.keys()) {
      if (this.#bytes <= MAX_BYTES) break;
      this.#remove(oldest);
    }
    return asset.served;
  }
}
