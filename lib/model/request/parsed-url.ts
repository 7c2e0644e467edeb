import { Cache } from '../../base/collections.ts';

/** A few times the requests that a worker has in hand. */
const parsed = new Cache<URL | null>(200);

/** `URL.parse`, once for all the steps that a request takes. */
export function parsedUrl(href: string): Readonly<URL> | null {
  let url = parsed.get(href);
  if (url === undefined) parsed.set(href, (url = URL.parse(href)));
  return url;
}

/** The same, but it throws for what is no URL. */
export const urlOf = (href: string): Readonly<URL> => parsedUrl(href) ?? new URL(href);
