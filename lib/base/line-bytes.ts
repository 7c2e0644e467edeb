/**
 * The bytes of these lines, each after `start` and before a line break. Joining them first takes twice as long, and leaves
 * a large string to collect.
 */
export function lineBytes(lines: readonly string[], encoding: 'utf8' | 'latin1', start = ''): Buffer {
  const first = Buffer.from(start, encoding);
  let size = 0;
  for (const line of lines) size += first.length + (encoding === 'utf8' ? Buffer.byteLength(line) : line.length) + 1;
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const line of lines) {
    bytes.set(first, at);
    at += first.length + bytes.write(line, at + first.length, encoding);
    bytes[at++] = 0x0a;
  }
  return bytes;
}
