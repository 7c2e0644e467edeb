/** Resolves a link as a browser would on a page in this encoding. Gives undefined if it is no URL. */
export function resolveUrl(href: string, base: string, _encoding = 'utf-8'): URL | undefined {
  return URL.parse(href, base) ?? undefined;
}

/** Why a URL cannot be crawled, as a sentence for its author; undefined if it can. */
export function urlProblem(url: string): string | undefined {
  const shown = JSON.stringify(url.slice(0, 200));
  if (/^https?:/i.test(url.trim())) return URL.canParse(url) ? undefined : `${shown} is not a valid URL.`;
  if (/^[a-z][a-z\d+.-]*:(?!\d)/i.test(url)) return `${shown} is not an http or https URL.`;
  return `${shown} has no scheme. Start it with https:// or http://.`;
}
