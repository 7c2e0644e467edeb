// A site that answers every path with the same relative links has no end: `about/` on `/about/` leads to `/about/about/`.
// Both tests look at one page alone, so every worker, and every repeat of the page, drops the same links.

/** Dates, page numbers and indexes by letter repeat in real paths. */
const NUMBER = /^[\d/]*$/;
/** Folders by month, day and hour hold the same small numbers, so it takes more of those to prove a mirror. */
const SMALL_NUMBERS = /^(?:\d{1,3}\/)+$/;
const NUMBERED_STEPS = 4;
const SHORT_NAME = 2;
/** The deepest relative link that is looked for again in a page's own path. */
const MAX_STEP_FOLDERS = 8;

function beforeQuery(url: string): string {
  const end = url.search(/[?#]/);
  return end < 0 ? url : url.slice(0, end);
}

/** Whether a URL's path has one folder name more than `limit` times, or a number more than twice as often. */
export function repeatsFolder(url: string, limit: number): boolean {
  // This runs for every link, and few have enough folders: the scheme and the host take three slashes.
  for (let slashes = 0, at = 0; slashes < limit + 4; slashes++) if (!(at = url.indexOf('/', at) + 1)) return false;
  const counts = new Map<string, number>();
  return beforeQuery(url)
    .split('/')
    .slice(3, -1)
    .some((name) => {
      const count = (counts.get(name) ?? 0) + 1;
      counts.set(name, count);
      return count > (NUMBER.test(name) ? 2 * limit : limit);
    });
}

/**
 * If a page offers again the last two steps that led to it, as `/about/news/` does with `about/` and `news/`, gives its
 * folder. All that is below that folder is the same page once more. `isRelative` tells how a step was written.
 */
export function mirroredFolder(
  pageUrl: string,
  links: Iterable<string>,
  isRelative: (step: string) => boolean,
): string | undefined {
  const path = beforeQuery(pageUrl);
  const folder = path.slice(0, path.lastIndexOf('/') + 1);
  const names = folder.split('/').slice(3, -1);
  if (names.length < 2) return undefined;
  const steps = new Set<string>();
  for (const link of links) {
    if (!link.startsWith(folder)) continue;
    // Servers redirect a folder's name that lacks its last slash.
    const rest = beforeQuery(link).slice(folder.length);
    steps.add(rest.slice(0, rest.lastIndexOf('/') + 1)).add(`${rest}/`);
  }
  /** Whether the steps on offer lead back far enough from the path's first `end` folders. `taken` came after those. */
  const leadsBack = (end: number, taken: readonly string[]): boolean => {
    // One name twice is no proof: source trees have `/requests/requests/`, with a third inside.
    if (new Set(taken.filter((step) => !SMALL_NUMBERS.test(step))).size > 1) return true;
    if (taken.length === NUMBERED_STEPS) return new Set(taken).size > 1;
    for (let start = end - 1; start >= Math.max(0, end - MAX_STEP_FOLDERS); start--) {
      const step = `${names.slice(start, end).join('/')}/`;
      const isOffered = steps.has(step) && ((step.length > SHORT_NAME + 1 && !NUMBER.test(step)) || isRelative(step));
      if (isOffered && leadsBack(start, [...taken, step])) return true;
    }
    return false;
  };
  return leadsBack(names.length, []) ? folder : undefined;
}
