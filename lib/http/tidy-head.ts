import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { MAX_HEADER_BYTES } from './pool.ts';

const FIELD = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)$/s;
// oxlint-disable-next-line no-control-regex
const CONTROL = /[\0-\x08\x0a-\x1f\x7f]/g;
const INTERIM = /^\s*HTTP\/\S+ 1\d\d/;

/** A response's head as browsers understand it. Lengths that disagree are left, to be refused. */
function tidy(head: string): string {
  const [status = '', ...lines] = head.replace(/\r?\n[ \t]+/g, ' ').split(/\r?\n/);
  const fields = lines.flatMap((line) => {
    const [, name, value = ''] = FIELD.exec(line) ?? [];
    return name ? [`${name}:${value.replace(CONTROL, ' ')}`] : [];
  });
  const isLength = (field: string): boolean => /^content-length:/i.test(field);
  const sizes = new Set(
    fields
      .filter(isLength)
      .join()
      .match(/(?<=[:,\s])\d+/g),
  );
  const isChunked = fields.some((field) => /^transfer-encoding:.*chunked/i.test(field));
  const framing = isChunked ? [] : Array.from(sizes, (size) => `content-length:${size}`);
  return [status, ...fields.filter((field) => !isLength(field)), ...framing, '', ''].join('\r\n');
}

async function* tidied(socket: Socket): AsyncGenerator<Buffer> {
  let start: string | undefined = '';
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    if (start === undefined) {
      yield chunk;
      continue;
    }
    start += chunk.toString('latin1');
    let end: RegExpExecArray | null;
    while ((end = /\r?\n\r?\n/.exec(start)) && INTERIM.test(start)) start = start.slice(end.index + end[0].length);
    if (!end && start.length <= MAX_HEADER_BYTES) continue;
    yield Buffer.from(end ? tidy(start.slice(0, end.index)) + start.slice(end.index + end[0].length) : start, 'latin1');
    start = undefined;
  }
  if (start) yield Buffer.from(start, 'latin1');
}

/**
 * The socket, for one exchange, with the head of its answer mended. undici refuses much that old servers send and
 * browsers take: bare line feeds, folded lines, lines that are no header, a repeated length and an unasked 100.
 */
export function withTidyHead(socket: Socket): Socket {
  const answer = tidied(socket);
  const stream = new Duplex({
    read() {
      answer.next().then(
        ({ value }) => this.push(value ?? null),
        (error: Error) => this.destroy(error),
      );
    },
    write: (bytes: Buffer, _encoding, done) => socket.write(bytes, done),
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  return Object.assign(stream, { ref() {}, unref() {} }) as Socket;
}
