import { routeOf } from '../../model/web/rendered.ts';
import type { Response } from './response.ts';

/**
 * For a rendered page, a function from a link to the fragment by which it names another page of a single-page app.
 * Undefined for a plain page, whose fragments are all anchors.
 */
export function routeReader(response: Response): ((href: string) => string) | undefined {
  if (!response.rendered) return undefined;
  if (!/\$docsify\b|<script[^>]{0,300}docsify/.test(response.text)) return routeOf;
  // Docsify writes an anchor as `?id=`, which in other apps tells pages apart. A folder's README is its index.
  return (href) =>
    routeOf(
      routeOf(href)
        .replace(/\?id=[^&]*$/, '')
        .replace(/\/README$/, '/'),
    );
}
