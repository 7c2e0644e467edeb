import {
  badResponse,
  endsGzipOf,
  MAX_HEAD_BYTES,
  type ParsedHead,
  parseHead,
  statedLength,
  STATUS_START,
} from './head.ts';

const LF = 10;
const CR = 13;
/** Chromium's limit for the line that gives a chunk's size. */
const MAX_LINE_BYTES = 16 * 1024;
/** Enough to tell a status line from anything else. */
const START_BYTES = 8;
const CHUNK_SIZE = /^[ \t]*0*([\da-f]{1,13})[ \t]*(?:;[^]*)?\r?\n$/i;
const USUAL_CHUNK_SIZE = /^[\da-f]+\r\n$/i;
const CHUNKED = /(?:^|,)[ \t]*chunked[ \t]*(?:,|$)/i;

/** Where the parts of a response go. */
export interface Receiver {
  /** `length` is the body's, if it is known. */
  head(status: number, headers: Record<string, string>, length: number | undefined): void;
  data(bytes: Buffer): void;
}

/** `guess` is the start of an HTTP/1.0 body that claims to be chunked, and `rest` a body that ends with its connection. */
type State = 'head' | 'guess' | 'sized' | 'rest' | 'size' | 'chunk' | 'chunk end' | 'trailer' | 'done';

/** Reads one HTTP/1 response, however its bytes are split. It takes what Chromium takes, and throws for the rest. */
export class ResponseParser {
  /** Whether the connection may carry another request. Any doubt about where this response ends forbids it. */
  isReusable = true;
  readonly #receiver: Receiver;
  readonly #isBodiless: boolean;
  readonly #start: 'strict' | 'loose' | 'optional';
  #state: State = 'head';
  /** The head or line so far, one character a byte. */
  #text = '';
  #headBytes = 0;
  #isLineBlank = false;
  #length: number | undefined;
  #left = 0;
  #isGzip = false;

  /** `start` says how a status line must begin. Where it is optional, what has none is all body, as in HTTP/0.9. */
  constructor(receiver: Receiver, method: string, start: 'strict' | 'loose' | 'optional') {
    this.#receiver = receiver;
    this.#isBodiless = method === 'HEAD';
    this.#start = start;
  }

  /** Takes the next bytes, and says whether the response is now whole. */
  push(bytes: Buffer): boolean {
    let at = 0;
    while (at < bytes.length && this.#state !== 'done') at = this.#step(bytes, at);
    // The body is whole with its last chunk, and some servers send nothing after that.
    if (at < bytes.length || this.#state === 'trailer') this.isReusable = false;
    return this.#state === 'done' || this.#state === 'trailer';
  }

  /** The server has closed the connection. Says whether that is where the response ends. */
  close(): boolean {
    this.isReusable = false;
    if (this.#state === 'head' && this.#text.endsWith('\n') && STATUS_START.test(this.#text)) {
      // Some servers leave out the blank line when no body follows.
      const head = parseHead(this.#text);
      const { location, 'content-length': length } = head.headers;
      if (length === '0' || (location && head.status >= 300 && head.status < 400)) this.#begin(head);
    }
    if (this.#state === 'guess') this.#endGuess(false);
    return this.#state === 'rest' || this.#state === 'done';
  }

  #step(bytes: Buffer, at: number): number {
    switch (this.#state) {
      case 'head':
        return this.#readHead(bytes, at);
      case 'guess':
        this.#text += bytes.toString('latin1', at);
        if (!/^[\da-f]{1,16} {0,16}\r?$/i.test(this.#text)) this.#endGuess(/^[\da-f]+ *(?:;|\r?\n)/i.test(this.#text));
        return bytes.length;
      case 'rest':
        this.#receiver.data(bytes.subarray(at));
        return bytes.length;
      case 'sized':
      case 'chunk':
        return this.#readCounted(bytes, at);
      default:
        return this.#readLine(bytes, at);
    }
  }

  #readHead(bytes: Buffer, from: number): number {
    let at = from;
    while (this.#text === '' && (bytes[at] === CR || bytes[at] === LF)) at++;
    if (at > from) this.isReusable = false;
    let end = at;
    let isBlank = this.#isLineBlank;
    let isWhole = false;
    while (end < bytes.length && !isWhole) {
      const byte = bytes[end++];
      isWhole = byte === LF && isBlank;
      if (byte !== CR) isBlank = byte === LF;
    }
    this.#isLineBlank = isBlank && !isWhole;
    const isStartChecked = this.#text.length >= START_BYTES;
    const text = (this.#text += bytes.toString('latin1', at, end));
    if ((this.#headBytes += end - from) > MAX_HEAD_BYTES)
      throw badResponse(`Its headers take over ${MAX_HEAD_BYTES / 1024} KB.`);
    if (!isStartChecked && (isWhole || text.length >= START_BYTES)) {
      if (!(this.#start === 'strict' ? text.startsWith('HTTP/1.') : STATUS_START.test(text))) {
        if (this.#start !== 'optional')
          throw badResponse(`It is not HTTP, and begins ${JSON.stringify(text.slice(0, 40))}.`);
        this.#begin({ status: 200, headers: {}, isHttp11: false, isDoubtful: true });
        this.push(Buffer.from(text, 'latin1'));
        return end;
      }
    }
    if (isWhole) this.#begin(parseHead(text));
    return end;
  }

  #begin({ status, headers, isHttp11, isDoubtful }: ParsedHead): void {
    this.#text = '';
    if (isDoubtful || status === 101) this.isReusable = false;
    if (status >= 100 && status < 200) return;
    const { connection = '', 'transfer-encoding': transfer, 'content-length': stated } = headers;
    const isChunked = transfer !== undefined && CHUNKED.test(transfer);
    const isEmpty = status === 204 || status === 205 || status === 304;
    const length = isEmpty || this.#isBodiless ? 0 : isChunked && isHttp11 ? undefined : statedLength(stated);
    const isClear =
      transfer === undefined
        ? this.#isBodiless || (stated === undefined ? isEmpty : stated === String(length))
        : isHttp11 && !isEmpty && stated === undefined && transfer.toLowerCase() === 'chunked';
    if (!isClear || (isHttp11 ? /close/i.test(connection) : !/keep-alive/i.test(connection))) this.isReusable = false;
    this.#length = length;
    this.#isGzip = headers['content-encoding'] === 'gzip';
    if (isChunked && length !== 0) this.#state = isHttp11 ? 'size' : 'guess';
    else this.#expectPlain();
    this.#receiver.head(status, headers, length);
  }

  #expectPlain(): void {
    this.#left = this.#length ?? 0;
    this.#state = this.#length === undefined ? 'rest' : this.#length > 0 ? 'sized' : 'done';
  }

  /** HTTP/1.0 has no chunks. Of the servers that claim them all the same, some send them and some do not. */
  #endGuess(isChunked: boolean): void {
    const seen = Buffer.from(this.#text, 'latin1');
    this.#text = '';
    if (isChunked) this.#state = 'size';
    else this.#expectPlain();
    this.push(seen);
  }

  #readCounted(bytes: Buffer, at: number): number {
    const isSized = this.#state === 'sized';
    if (isSized && this.#isGzip && endsGzipOf(this.#length, bytes.subarray(at))) {
      this.#left = bytes.length - at;
      this.isReusable = false;
    }
    const end = Math.min(bytes.length, at + this.#left);
    this.#left -= end - at;
    if (this.#left === 0) this.#state = isSized ? 'done' : 'chunk end';
    this.#receiver.data(end - at === bytes.length ? bytes : bytes.subarray(at, end));
    return end;
  }

  #readLine(bytes: Buffer, at: number): number {
    const end = bytes.indexOf(LF, at) + 1 || bytes.length;
    if (this.#text.length + end - at > MAX_LINE_BYTES) throw badResponse('A line between its chunks has no end.');
    const line = (this.#text += bytes.toString('latin1', at, end));
    if (bytes[end - 1] !== LF) return end;
    this.#text = '';
    if (this.#state === 'size') {
      const size = CHUNK_SIZE.exec(line)?.[1];
      if (size === undefined) throw badResponse(`${JSON.stringify(line.slice(0, 40))} is not the size of a chunk.`);
      if (!USUAL_CHUNK_SIZE.test(line)) this.isReusable = false;
      this.#left = parseInt(size, 16);
      this.#state = this.#left > 0 ? 'chunk' : 'trailer';
    } else if (line === '\r\n' || line === '\n') {
      if (line === '\n') this.isReusable = false;
      this.#state = this.#state === 'trailer' ? 'done' : 'size';
    } else if (this.#state === 'chunk end') {
      throw badResponse('A chunk is longer than its stated size.');
    }
    return end;
  }
}
