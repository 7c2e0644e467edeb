import type { ClientHttp2Session, ClientHttp2Stream, OutgoingHttpHeaders } from 'node:http2';
import type { Socket } from 'node:net';
import { toError } from '../../../base/errors.ts';
import { RequestError } from '../../../model/request/errors.ts';
import { type Connection, type Exchange, isRepeatable, type Keeper, type Outgoing } from './exchange.ts';
import { addHeader, endsGzipOf, MAX_HEAD_BYTES } from './head.ts';

/** Chromium's windows. The protocol's 64 KB would allow a far site no more than that for each round trip. */
const STREAM_WINDOW = 6 * 1024 * 1024;
const SESSION_WINDOW = 15 * 1024 * 1024;
/** Error codes: RFC 9113, section 7. */
const PROTOCOL_ERROR = 1;
const REFUSED_STREAM = 7;
const CANCEL = 8;
const HTTP_1_1_REQUIRED = 13;
const MAX_RESENDS = 3;
/** A connection that is silent for one check is pinged, and one that is still silent some checks later is dead. */
const CHECK_MS = 3000;
const SILENT_CHECKS = 4;
/** Node drops a header whose value has a space at either end, such as many a cookie. */
const KEEP_PADDED_HEADERS = { strictFieldWhitespaceValidation: false };
const [MAJOR = 0, MINOR = 0] = process.versions.node.split('.').map(Number);
/** That option came with Node 22.17 and 24.2. An earlier one gives no sign of what it dropped. */
export const DROPS_PADDED_HEADERS = MAJOR === 22 ? MINOR < 17 : MAJOR < 24 || (MAJOR === 24 && MINOR < 2);
const PADDING = /^[ \t]+|(?<![ \t])[ \t]+$/g;

function fieldsOf({ method, host, path, headers }: Outgoing): OutgoingHttpHeaders {
  const fields: Record<string, string> = { ':method': method, ':authority': host, ':scheme': 'https', ':path': path };
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at]!.toLowerCase();
    const value = headers[at + 1]!.replace(PADDING, '');
    fields[name] = Object.hasOwn(fields, name) ? `${fields[name]}${name === 'cookie' ? ';' : ','} ${value}` : value;
  }
  return fields;
}

/** An HTTP/2 connection, which carries all of a host's exchanges at once. */
export class Http2Connection implements Connection {
  readonly isShared = true;
  readonly #socket: Socket;
  readonly #session: ClientHttp2Session;
  readonly #keeper: Keeper;
  /** How many streams an exchange still waits for. */
  #streams = 0;
  readonly #unclosed = new Set<ClientHttp2Stream>();
  readonly #watchdog = setInterval(() => this.#check(), CHECK_MS).unref();
  #silentChecks = 0;
  #hasAnswered = false;
  #isRetired = false;
  #isClosed = false;
  /** Whether Node gave the connection up over a malformed response, as some builds do with no event. */
  #isGivenUp = false;
  /** What the server said as it ended the connection: its reason, and the last stream that it had taken. */
  #goaway: { code: number; lastStream: number } | undefined;

  constructor(socket: Socket, origin: string, keeper: Keeper) {
    this.#socket = socket;
    this.#keeper = keeper;
    this.#session = process.getBuiltinModule('node:http2').connect(origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW, maxHeaderListSize: MAX_HEAD_BYTES },
      maxHeaderListPairs: 2000,
      maxSessionMemory: 1000,
      ...KEEP_PADDED_HEADERS,
    });
    this.#session
      .on('connect', () => this.#session.destroyed || this.#session.setLocalWindowSize(SESSION_WINDOW))
      .on('goaway', (code: number, lastStream: number) => {
        this.#goaway = { code, lastStream };
        this.#retire();
      })
      .on('error', () => this.#retire())
      .on('close', () => this.#retire());
    socket.on('close', () => this.#retire());
  }

  send(exchange: Exchange): void {
    const { body } = exchange.request;
    let stream: ClientHttp2Stream;
    if (this.#session.closed || this.#session.destroyed) {
      this.#retire();
      if (exchange.resends < MAX_RESENDS) return this.#keeper.resend(exchange);
      return exchange.fail(new Error('the server closed the connection'));
    }
    try {
      stream = this.#session.request(fieldsOf(exchange.request), { endStream: !body?.length });
    } catch (cause) {
      this.#settle();
      const message = `The request cannot be sent: ${toError(cause).message}.`;
      return exchange.fail(new RequestError('bad request', message, { cause }));
    }
    if (this.#streams++ === 0) this.#session.ref();
    this.#unclosed.add(stream.once('close', () => this.#unclosed.delete(stream)));
    this.#receive(stream, exchange);
    if (body?.length) stream.end(body);
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    clearInterval(this.#watchdog);
    // Node aborts the process if it collects a session before a stream that holds half-read headers, and it frees a
    // stream only in the next turn.
    for (const stream of this.#unclosed) stream.destroy();
    setImmediate(() => {
      this.#session.destroy();
      this.#socket.destroy();
    });
    this.#keeper.closed(this);
  }

  #receive(stream: ClientHttp2Stream, exchange: Exchange): void {
    const wasUsed = this.#hasAnswered;
    let zippedSize: number | undefined;
    let isWhole = false;
    let isDone = false;
    let failure: NodeJS.ErrnoException | undefined;
    // Node ends a stream that was reset, or whose socket closed, just as it ends a whole one. Only the order tells them
    // apart: the server's END_STREAM comes while the stream is still open.
    const push = stream.push.bind(stream);
    stream.push = (chunk: Buffer | null) => {
      if (chunk === null && !stream.closed && !stream.destroyed) isWhole = true;
      return push(chunk);
    };
    const release = (): void => {
      isDone = true;
      // Servers take many resets for an attack, so a stream that is about to close by itself gets none.
      if (!isWhole || (exchange.request.body && stream.writableLength > 0)) stream.close(CANCEL);
      stream.resume();
      this.#streams--;
      this.#settle();
    };
    const finish = (): void => {
      if (isDone) return;
      const isRead = isWhole && exchange.hasHead && stream.readableLength === 0;
      const code = this.#goaway?.code || stream.rstCode;
      const isRefused = code === REFUSED_STREAM || (stream.id ?? Infinity) > (this.#goaway?.lastStream ?? Infinity);
      const wasStale = wasUsed && (this.#isClosed || this.#socket.destroyed);
      // Node refuses some answers that browsers read, such as one with a `Connection` header. HTTP/1.1 can bring them.
      // Node 26 then ends the whole session with an error of its own, and the stream has no code for it.
      const isMalformed = code === PROTOCOL_ERROR || this.#isGivenUp || failure?.code === 'ERR_HTTP2_ERROR';
      const needsHttp1 = code === HTTP_1_1_REQUIRED || (isMalformed && !isRead);
      const isUntaken = isRefused || code === HTTP_1_1_REQUIRED;
      const mayResend = isUntaken || ((wasStale || needsHttp1) && isRepeatable(exchange.request));
      if (needsHttp1) this.#keeper.avoidHttp2();
      if (needsHttp1 || this.#socket.destroyed || (isRefused && exchange.resends > 0)) this.#retire();
      release();
      if (isRead) return exchange.end(true);
      if (!exchange.hasHead && exchange.resends < MAX_RESENDS && mayResend) return this.#keeper.resend(exchange);
      exchange.fail(failure ?? new Error('the server closed the stream'));
    };
    stream
      .on('response', (fields, _flags, raw: string[] = []) => {
        this.#hasAnswered = true;
        this.#silentChecks = 0;
        const headers: Record<string, string> = {};
        // Of a repeated `Content-Type`, `fields` has the first, and browsers take the last.
        for (let at = 0; at < raw.length; at += 2) {
          if (raw[at]![0] !== ':') addHeader(headers, raw[at]!, raw[at + 1]!.replace(PADDING, ''));
        }
        const status = fields[':status']!;
        const isEmpty = exchange.request.method === 'HEAD' || status === 204 || status === 304;
        const length = isEmpty ? 0 : Number(headers['content-length']) || undefined;
        if (headers['content-encoding'] === 'gzip') zippedSize = length;
        exchange.head(status, headers, length);
      })
      .on('data', (chunk: Buffer) => {
        this.#silentChecks = 0;
        // A chunk is a view of all that the socket read at once, other responses too.
        if (!isDone) exchange.data(Buffer.from(chunk));
        if (isDone || !endsGzipOf(zippedSize, chunk)) return;
        // The length was that of the body before gzip, for which the protocol's library ends the connection.
        this.#retire();
        release();
        exchange.end(true);
      })
      .on('end', () => isWhole && finish())
      .on('error', (error: Error) => (failure = error))
      .on('close', finish);
    exchange.sent({
      pause: () => stream.pause(),
      resume: () => stream.resume(),
      cancel: () => (isDone ? undefined : release()),
    });
  }

  /** A connection can die without a word: at a gateway, or when Node gives it up over a malformed response. */
  #check(): void {
    if (this.#streams === 0 && this.#silentChecks < 2) return;
    if (++this.#silentChecks > SILENT_CHECKS) {
      // On a connection that Node has given up, the ping never leaves.
      this.#isGivenUp = !!this.#session.state.outboundQueueSize;
      this.#retire();
      this.close();
    } else if (this.#silentChecks === 2 && !this.#session.destroyed) {
      this.#session.ping((error) => error ?? (this.#silentChecks = 0));
    }
  }

  #retire(): void {
    if (this.#isRetired || this.#isClosed) return;
    this.#isRetired = true;
    this.#keeper.retired(this);
    this.#settle();
  }

  #settle(): void {
    if (this.#streams > 0 || this.#isClosed) return;
    if (this.#isRetired) return this.close();
    this.#session.unref();
    this.#keeper.idle(this);
  }
}
