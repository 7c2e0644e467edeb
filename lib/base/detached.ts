/** A copy. V8 makes a substring a view of the whole, so text cut from a page would keep the page in memory. */
export function detached(text: string): string {
  return Buffer.from(text, 'utf16le').toString('utf16le');
}
