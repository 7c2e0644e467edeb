import type { Socket } from 'node:net';
import { type Connection, type Exchange, type Flow, isRepeatable, type Keeper } from './exchange.ts';
import { ResponseParser } from './response-parser.ts';

/** An HTTP/1.1 connection, which carries one exchange at a time. */
export class Http1Connection implements Connection, Flow {
  readonly isShared = false;
  readonly #socket: Socket;
  readonly #keeper: Keeper | undefined;
  readonly #allowsNoHead: boolean;
  #exchange: Exchange | undefined;
  #parser!: ResponseParser;
  #uses = 0;
  #isClosed = false;

  /** Browsers take an answer with no head only from the scheme's own port, where it is hardly another protocol's. */
  constructor(socket: Socket, keeper?: Keeper, allowsNoHead = false) {
    this.#socket = socket;
    this.#keeper = keeper;
    this.#allowsNoHead = allowsNoHead;
    socket
      .on('data', (bytes: Buffer) => this.#read(bytes))
      .on('end', () => this.#ended())
      .on('error', (error) => this.#failed(error))
      .on('close', () => this.#failed(new Error('the connection was closed')))
      .resume();
  }

  send(exchange: Exchange): void {
    const { method, host, path, headers, body } = exchange.request;
    const socket = this.#socket;
    this.#exchange = exchange;
    // On a used connection, anything before the status line may be the end of the last response.
    const start = this.#uses++ > 0 ? 'strict' : this.#allowsNoHead ? 'optional' : 'loose';
    this.#parser = new ResponseParser(exchange, method, start);
    let head = `${method} ${path} HTTP/1.1\r\nHost: ${host}\r\nConnection: keep-alive\r\n`;
    for (let at = 0; at < headers.length; at += 2) head += `${headers[at]}: ${headers[at + 1]}\r\n`;
    exchange.sent(this);
    if (socket.destroyed) return this.#failed(new Error('the connection was closed'));
    socket.ref();
    if (body?.length) socket.write(Buffer.concat([Buffer.from(`${head}\r\n`, 'latin1'), body]));
    else socket.write(`${head}\r\n`, 'latin1');
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  cancel(): void {
    this.close();
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#exchange = undefined;
    this.#socket.destroy();
    this.#keeper?.closed(this);
  }

  #read(bytes: Buffer): void {
    const exchange = this.#exchange;
    // Bytes that nobody asked for would be taken for the start of the next response.
    if (!exchange) return this.close();
    try {
      if (!this.#parser.push(bytes) || this.#isClosed) return;
    } catch (error) {
      return this.#failed(error);
    }
    this.#exchange = undefined;
    // A server that answers before it has the whole body may take the rest for a request.
    const isSending = exchange.request.body !== undefined && this.#socket.writableLength > 0;
    if (this.#keeper && this.#parser.isReusable && !isSending) {
      this.#socket.unref().resume();
      this.#keeper.idle(this);
    } else this.close();
    exchange.end(true);
  }

  #ended(): void {
    const exchange = this.#exchange;
    try {
      if (!exchange || !this.#parser.close()) return this.#failed(new Error('the server closed the connection'));
    } catch (error) {
      return this.#failed(error);
    }
    this.close();
    exchange.end(false);
  }

  #failed(error: unknown): void {
    const exchange = this.#exchange;
    this.close();
    if (!exchange) return;
    // A server may close an idle connection just as a request sets out on it.
    if (this.#uses > 1 && !exchange.hasHead && isRepeatable(exchange.request)) this.#keeper!.resend(exchange);
    else exchange.fail(error);
  }
}
