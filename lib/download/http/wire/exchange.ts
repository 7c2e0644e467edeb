import { toError } from '../../../base/errors.ts';
import { codingsOf, decompress, tooLarge } from '../../../content/decompress.ts';
import { PortError, RequestError } from '../../../model/request/errors.ts';
import { TRUNCATED_HEADER } from '../../../model/request/headers.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { Transfer } from '../../../worker/transfer.ts';
import { type Answer, type BodySink, type Limits, type OnHead, timedOut } from '../../transport/transport.ts';
import type { Receiver } from './response-parser.ts';

/** A body must grow by this much in each stall period. */
const LEAST_PROGRESS = 1024;
const USUAL_RATIO = 5;
const LARGE_BYTES = 1024 * 1024;
const NO_BYTES = Buffer.alloc(0);

/** A request as either version of HTTP sends it. */
export interface Outgoing {
  readonly method: string;
  readonly host: string;
  readonly path: string;
  /** Names and values in turn. */
  readonly headers: readonly string[];
  readonly body?: Uint8Array;
}

/** What is bringing an exchange its answer: a connection, a stream of one, or an attempt to connect. */
export interface Flow {
  pause?(): void;
  resume?(): void;
  /** No more is wanted. */
  cancel(): void;
}

export interface ExchangeOptions {
  readonly clock: Clock;
  /** Asked as the exchange starts, which may be after a wait for a socket. */
  readonly limits: () => Limits;
  readonly onSent?: () => void;
  readonly onHead?: OnHead;
  /** Whether what has come of a body is the answer, when the rest never does. */
  readonly acceptsPart?: boolean;
  readonly transfer?: Transfer;
}

/** One request and its answer, which it collects and decompresses within the limits, whatever carries them. */
export class Exchange implements Receiver {
  readonly request: Outgoing;
  /** Times that it was sent again, as a connection had ended before the server took it. */
  resends = 0;
  isOver = false;
  /** Whether the head of the answer has come. */
  hasHead = false;
  flow: Flow | undefined;
  readonly #options: ExchangeOptions;
  #answer: Promise<Answer> | undefined;
  #settle: { resolve(answer: Answer): void; reject(error: unknown): void } | undefined;
  #limits!: Limits;
  #isSent = false;
  #status = 0;
  #headers!: Record<string, string>;
  #length: number | undefined;
  #codings: readonly string[] = [];
  readonly #chunks: Buffer[] = [];
  /** Takes the place of the chunks for a large body of known length, which would otherwise be in memory twice. */
  #whole: Buffer | undefined;
  #size = 0;
  #sizeAtStallCheck = 0;
  #sizeAtBombCheck = 0;
  #sink: BodySink | undefined;
  /** Settles once the sink has taken all that it was given. */
  #sinking: Promise<void> | undefined;
  /** Set while the body waits for room in memory: since when, and what to do once it has some. */
  #heldBack: { readonly since: number; goOn: () => void } | undefined;
  #endsAt = 0;
  #stallsAt = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(request: Outgoing, options: ExchangeOptions) {
    this.request = request;
    this.#options = options;
    this.#answer = new Promise((resolve, reject) => (this.#settle = { resolve, reject }));
    if (!options.transfer) return;
    // An earlier exchange of the job, as for robots.txt, needs its room no longer.
    options.transfer.release();
    options.transfer.cancellers.push((error) => (this.isOver ? undefined : this.#abort(error)));
  }

  /** To be read once. An idle connection keeps its last exchange, which must not keep the body through its promise. */
  get answer(): Promise<Answer> {
    const answer = this.#answer!;
    this.#answer = undefined;
    return answer;
  }

  /** Starts the clock, unless it is running. */
  start(): void {
    if (this.#cancelTimer) return;
    const now = this.#options.clock.now();
    this.#limits = this.#options.limits();
    this.#endsAt = now + this.#limits.timeoutMs;
    this.#stallsAt = now + this.#limits.stallMs;
    this.#setTimer(now);
  }

  /** Stops the clock. A wait for a socket is no fault of the site's. */
  suspend(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }

  sent(flow: Flow): void {
    this.flow = flow;
    if (!this.#isSent) this.#options.onSent?.();
    this.#isSent = true;
  }

  head(status: number, headers: Record<string, string>, length: number | undefined): void {
    if (this.isOver) return;
    this.hasHead = true;
    this.#status = status;
    this.#headers = headers;
    this.#length = length;
    this.#stallsAt = this.#options.clock.now() + this.#limits.stallMs;
    try {
      const sink = this.#options.onHead?.(status, headers);
      if (sink === false) return this.#endWithoutBody();
      this.#sink = sink;
    } catch (error) {
      return this.#abort(error);
    }
    if (this.#sink) return;
    if (length !== undefined && length > this.#limits.maxBytes) return this.fail(tooLarge(this.#limits.maxBytes));
    this.#codings = codingsOf(headers['content-encoding']);
    if (this.#codings.length === 0 && length && length > LARGE_BYTES) this.#whole = Buffer.alloc(length);
  }

  data(chunk: Buffer): void {
    if (this.isOver) return;
    const { maxBytes } = this.#limits;
    const size = (this.#size += chunk.length);
    if (this.#sink) return this.#pour(chunk, this.#sink);
    if (size > maxBytes) return this.fail(tooLarge(maxBytes));
    if (!this.#hasRoom()) this.#holdBack(() => this.flow?.resume?.());
    const codings = this.#codings;
    if (this.#whole) return void chunk.copy(this.#whole, size - chunk.length);
    this.#chunks.push(chunk);
    // One call of zlib at the end costs far less than a stream. A bomb may never end, though, so a large body is
    // tried each time that it has doubled. Until it is unpacked, a small one does no harm.
    if (codings.length === 0 || size < Math.max(LARGE_BYTES, 2 * this.#sizeAtBombCheck)) return;
    this.#sizeAtBombCheck = size;
    try {
      decompress(this.#bytes(), codings, maxBytes, 'part');
    } catch (error) {
      this.fail(error);
    }
  }

  /** The body has ended: where its framing said, or else with its connection. */
  end(isFramed: boolean): void {
    if (this.isOver) return;
    this.flow = undefined;
    if (this.#sinking) return void this.#sinking.then(() => this.end(isFramed));
    if (this.#codings.length > 0 && !this.#hasRoom()) return this.#holdBack(() => this.#unpack(isFramed));
    this.#unpack(isFramed);
  }

  /** A compressed body is counted at what text usually comes to, until its size is known. */
  #hasRoom(): boolean {
    return this.#options.transfer?.holds(this.#size * (this.#codings.length > 0 ? USUAL_RATIO : 1)) ?? true;
  }

  /** Reads no more until other bodies have been handed on. That time is not the site's, so the clock stops. */
  #holdBack(goOn: () => void): void {
    if (this.#heldBack) return void (this.#heldBack.goOn = goOn);
    const { clock, transfer, limits } = this.#options;
    const held = (this.#heldBack = { since: clock.now(), goOn });
    this.flow?.pause?.();
    this.suspend();
    transfer!.waiting.push(() => {
      this.#heldBack = undefined;
      if (this.isOver) return;
      const now = clock.now();
      this.#endsAt = Math.min(this.#endsAt + now - held.since, now + limits().timeoutMs);
      this.#stallsAt = now + this.#limits.stallMs;
      this.#setTimer(now);
      held.goOn();
    });
  }

  #unpack(isFramed: boolean): void {
    try {
      this.#finish(decompress(this.#bytes(), this.#codings, this.#limits.maxBytes, isFramed ? 'framed' : 'unframed'));
    } catch (error) {
      this.fail(error);
    }
  }

  fail(thrown: unknown): void {
    if (this.isOver) return;
    // Browsers do not read a redirect's body, so servers get away with a broken one.
    if (this.#status >= 300 && this.#status < 400 && this.#headers.location) return this.#endWithoutBody();
    const cause = toError(thrown);
    const body = this.#bodyOfStatedLength();
    if (body) return this.#finish(body);
    const isCutShort = cause instanceof RequestError ? cause.reason === 'truncated' : !(cause instanceof PortError);
    if (isCutShort && this.hasHead && this.#options.acceptsPart && !this.#sink) return this.#endWithPart();
    if (cause instanceof RequestError || cause instanceof PortError) return this.#abort(cause);
    const [reason, message] = this.hasHead
      ? ['truncated', `The body ended early: ${cause.message}.`]
      : ['connection error', cause.message];
    this.#abort(new RequestError(reason, message, { retryable: true, cause }));
  }

  /** Some servers state the length that the body had before they compressed it. Chromium forgives just that. */
  #bodyOfStatedLength(): Buffer | undefined {
    if (!this.#length || this.#codings.length === 0 || this.#length > this.#limits.maxBytes) return undefined;
    try {
      const body = decompress(this.#bytes(), this.#codings, this.#length, 'framed');
      return body.length === this.#length ? body : undefined;
    } catch {
      return undefined;
    }
  }

  #bytes(): Buffer {
    if (this.#whole) return this.#whole.subarray(0, this.#size);
    return this.#chunks.length === 1 ? this.#chunks[0]! : Buffer.concat(this.#chunks);
  }

  #pour(chunk: Buffer, sink: BodySink): void {
    try {
      const taken = this.#sinking ? this.#sinking.then(() => (this.isOver ? undefined : sink(chunk))) : sink(chunk);
      if (!taken) return;
      this.flow?.pause?.();
      const sinking: Promise<void> = taken.then(
        () => {
          if (this.#sinking !== sinking) return;
          this.#sinking = undefined;
          this.#stallsAt = this.#options.clock.now() + this.#limits.stallMs;
          this.flow?.resume?.();
        },
        (error: unknown) => this.#abort(error),
      );
      this.#sinking = sinking;
    } catch (error) {
      this.#abort(error);
    }
  }

  /** One timer serves both limits, and most exchanges end before it first fires. */
  #setTimer(now: number): void {
    this.#cancelTimer = this.#options.clock.after(Math.min(this.#endsAt, this.#stallsAt) - now, () => this.#check());
  }

  #check(): void {
    const now = this.#options.clock.now();
    const { timeoutMs, stallMs } = this.#limits;
    if (now >= this.#endsAt) return this.fail(timedOut(timeoutMs, this.#sink && 'FILES_TIMEOUT'));
    if (now >= this.#stallsAt) {
      const stalled = (what: string): void =>
        this.fail(
          new RequestError('timeout', `${what} ${stallMs / 1000} s (DOWNLOAD_STALL_TIMEOUT).`, { retryable: true }),
        );
      if (!this.#isSent) return stalled('There was no connection within');
      // A server may think for as long as the timeout allows before it begins to answer.
      if (this.hasHead && !this.#sinking && this.#size - this.#sizeAtStallCheck < LEAST_PROGRESS)
        return stalled('Less than 1 KB of the body came in');
      this.#sizeAtStallCheck = this.#size;
      this.#stallsAt = now + stallMs;
    }
    this.#setTimer(now);
  }

  #endWithPart(): void {
    try {
      this.#headers[TRUNCATED_HEADER] = 'true';
      this.#finish(decompress(this.#bytes(), this.#codings, this.#limits.maxBytes, 'part'));
    } catch (error) {
      this.#abort(error);
    }
  }

  #endWithoutBody(): void {
    this.#codings = [];
    this.#finish(NO_BYTES);
  }

  #finish(body: Buffer): void {
    this.#options.transfer?.ended(body.length);
    this.#close();
    if (this.#codings.length > 0) delete this.#headers['content-encoding'];
    this.#settle?.resolve({ status: this.#status, headers: this.#headers, body });
    this.#settle = undefined;
  }

  #abort(error: unknown): void {
    this.#close();
    this.#settle?.reject(error);
    this.#settle = undefined;
  }

  #close(): void {
    const { flow } = this;
    this.isOver = true;
    this.flow = undefined;
    this.#chunks.length = 0;
    this.#whole = undefined;
    this.suspend();
    flow?.cancel();
  }
}

/** Whether a request may be sent again without a word, when the server may have acted on it already. */
export function isRepeatable({ method }: Outgoing): boolean {
  return method !== 'POST' && method !== 'PATCH';
}

/** A socket that carries exchanges. */
export interface Connection {
  /** Whether it carries many at once. */
  readonly isShared: boolean;
  send(exchange: Exchange): void;
  close(): void;
}

/** What a connection tells whoever keeps it. */
export interface Keeper {
  /** It carries nothing now, and can carry more. */
  idle(connection: Connection): void;
  /** It will take no more. */
  retired(connection: Connection): void;
  closed(connection: Connection): void;
  /** The server did not take the request, which another connection should carry. */
  resend(exchange: Exchange): void;
  /** Further connections to its host should not be HTTP/2. */
  avoidHttp2(): void;
}
