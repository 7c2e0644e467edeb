import { site } from '../spider/generic/site.ts';
import type { Spider } from '../spider/spider.ts';

/** A project's spiders and the built-in `site`, which gives way to one that has its name or its table. */
export function withSite(spiders: readonly Spider[]): readonly Spider[] {
  const clashes = ({ name, items }: Spider): boolean =>
    name === site.name || items.some(({ table }) => table === site.items[0]?.table);
  return spiders.some(clashes) ? spiders : [...spiders, site];
}
