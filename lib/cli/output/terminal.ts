/** What a terminal would obey rather than show: control characters but tab and line feed, and direction overrides. */
const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that cannot steer a terminal. Control characters are spelt as JSON spells them, so JSON stays valid. */
export function printable(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function oneLine(text: string): string {
  return printable(text.replace(/[\t\r\n]+/g, ' '));
}

let liveLine = '';

/** Shows a line that stays below all other output until it is replaced. An empty one removes it. */
export function setLiveLine(text: string): void {
  const { stderr } = process;
  // A line that wrapped could not be erased.
  if (text || liveLine) stderr.write(`\r\x1b[K${styled(text.slice(0, (stderr.columns || 80) - 1), 'dim')}`);
  liveLine = text;
}

/** Passes bytes on: exactly to a pipe or a file, and made printable for a terminal. */
export function relay(
  stream: NodeJS.WriteStream,
  data: string | Uint8Array,
  done?: (error?: Error | null) => void,
): void {
  // The next progress report draws it again.
  if (stream.isTTY) setLiveLine('');
  stream.write(stream.isTTY ? printable(Buffer.from(data).toString()) : data, done);
}

/** Writes data to stdout, and waits until it has gone. */
export function write(data: string | Uint8Array): Promise<void> {
  return new Promise((resolve, reject) => relay(process.stdout, data, (error) => (error ? reject(error) : resolve())));
}

/** `write`, with a line break. */
export function print(text: string): Promise<void> {
  return write(`${text}\n`);
}

const STYLES = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };
export type Style = keyof typeof STYLES;

export function isInteractive(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== 'dumb';
}

/** Printable text for stderr, in colour if that is a terminal and `NO_COLOR` is not set. */
function styled(text: string, style: Style): string {
  const isColoured = text && style !== 'plain' && isInteractive(process.stderr) && !process.env.NO_COLOR;
  return isColoured ? `\x1b[${STYLES[style]}m${printable(text)}\x1b[0m` : printable(text);
}

/** Tells the user something that is not data, on stderr. */
export function note(text: string, style: Style = 'plain'): void {
  setLiveLine('');
  process.stderr.write(`${styled(text, style)}\n`);
}
