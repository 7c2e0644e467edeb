import { upToFragment, withoutFragment } from '../../content/links/resolver.ts';
import { routeOf } from '../../model/web/rendered.ts';
import type { Response } from './response.ts';

/**
 * For a rendered page, a function from a link to the fragment by which it names another page of a single-page app.
 * Undefined for a plain page, whose fragments are all anchors.
 */
export function routeReader(response: Response): ((href: string) => string) | undefined {
  if (!response.rendered) return undefined;
  // Docsify writes an anchor as `?id=`, which in other apps tells pages apart. A folder's README is its index.
  if (/\$docsify\b|<script[^>]{0,300}docsify/.test(response.text))
    return (href) =>
      routeOf(
        routeOf(href)
          .replace(/\?id=[^&]*$/, '')
          .replace(/\/README$/, '/'),
      );
  let anchors: Set<string> | undefined;
  return (href) => {
    const route = routeOf(href);
    if (!/^#\w/.test(route)) return route;
    // `#rooms/garden` could be an anchor, which only its own page can rule out.
    if (withoutFragment(response.urljoin(upToFragment(href))) !== withoutFragment(response.url)) return '';
    anchors ??= new Set(
      response
        .css('[id*="/"]::attr(id), a[name*="/"]::attr(name)')
        .getAll()
        .map((id) => routeOf(`#${id}`)),
    );
    return anchors.has(route) ? '' : route;
  };
}
