import { sha1 } from '../../base/hash.ts';

/** Well under the limits of file systems, which are 255 bytes for a name and, on Windows, 260 characters for a path. */
const MAX_NAME_BYTES = 80;
const MAX_FOLDERS_LENGTH = 120;
const PAGE_ENDING = /\.(?:[sx]?html?|php|aspx?|jsp|md)$/i;
const DEVICE_ON_WINDOWS = /^(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i;

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** Letters, digits and a few signs, never hidden, and never `..` or what a command would take for an option. */
function safeName(segment: string): string {
  const name = Buffer.from(
    decoded(segment)
      .normalize('NFC')
      .replace(/[^\p{L}\p{N}\p{M}_.-]+/gu, '-'),
  )
    .toString('utf8', 0, MAX_NAME_BYTES)
    .replace(/^[.-]+|[.\ufffd-]+$/g, '');
  return name.replace(DEVICE_ON_WINDOWS, '$&_') || '_';
}

/** The path, less its `.md`, that mirrors a URL. */
function stemOf({ host, pathname, search }: URL, hasHostFolder: boolean): string {
  const segments = pathname.split('/').slice(1);
  const last = segments.pop()!.replace(PAGE_ENDING, '') || 'index';
  let length = 0;
  const folders = [...(hasHostFolder ? [host] : []), ...segments.filter(Boolean)]
    // A folder may not have a name that a file could.
    .map((segment) => safeName(segment).replace(/\.md$|^llms\.txt$/i, '$&_'))
    .filter((folder) => (length += folder.length + 1) <= MAX_FOLDERS_LENGTH);
  return [...folders, safeName(last + search)].join('/');
}

/**
 * A relative path for each URL, which follows the site's own. No two are the same, even where case is ignored, and the
 * same URLs give the same paths in whatever order they were crawled.
 */
export function markdownPaths(urls: Iterable<string>): Map<string, string> {
  const sorted = [...new Set(urls)].sort();
  const hasHostFolder = new Set(sorted.map((url) => new URL(url).host)).size > 1;
  const taken = new Set<string>();
  const fold = (stem: string): string => stem.toUpperCase().toLowerCase();
  return new Map(
    sorted.map((url) => {
      let stem = stemOf(new URL(url), hasHostFolder);
      while (taken.has(fold(stem))) stem += `-${sha1(url).slice(0, 8)}`;
      taken.add(fold(stem));
      return [url, `${stem}.md`];
    }),
  );
}
