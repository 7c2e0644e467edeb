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

/**
 * The lines that end within these bytes, as a character for each byte, without the first `skip` of each. A string of them all
 * would take room beside V8's usual heap, for as long as any line was kept.
 */
export function linesIn(bytes: Uint8Array, skip = 0): string[] {
  const [buffer, lines] = [Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), [] as string[]];
  for (let at = 0, end; (end = buffer.indexOf(0x0a, at)) >= 0; at = end + 1)
    lines.push(buffer.toString('latin1', at + skip, end));
  return lines;
}
