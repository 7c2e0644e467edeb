import { hash } from 'node:crypto';

/** SHA-1 of the parts, in hex. Every part but the last must be free of line breaks. */
export function sha1(...parts: readonly (string | number)[]): string {
  return hash('sha1', parts.join('\n'));
}
