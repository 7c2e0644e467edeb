import { once } from 'node:events';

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

/** Writes data to stdout: exactly for a pipe or a file, and made printable for a terminal. */
export async function write(data: string | Uint8Array): Promise<void> {
  const { stdout } = process;
  if (!stdout.write(stdout.isTTY ? printable(Buffer.from(data).toString()) : data)) await once(stdout, 'drain');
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
export function styled(text: string, style: Style): string {
  const isColoured = style !== 'plain' && isInteractive(process.stderr) && !process.env.NO_COLOR;
  return isColoured ? `\x1b[${STYLES[style]}m${printable(text)}\x1b[0m` : printable(text);
}

/** Tells the user something that is not data, on stderr. */
export function note(text: string, style: Style = 'plain'): void {
  process.stderr.write(`${styled(text, style)}\n`);
}
