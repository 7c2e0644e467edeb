import type { Document } from './document.ts';
import { withoutFragment } from './resolver.ts';

/** Rules that take a value after a colon. Any other word before a colon names a crawler. */
const VALUED_RULE = /^(?:unavailable_after|max-[\w-]+)$/;

export function isNofollow(rel: string | undefined): boolean {
  return rel !== undefined && /(?:^|[\s,])nofollow(?:$|[\s,])/i.test(rel);
}

/** The rules in an X-Robots-Tag header or a `meta`. After `name:` they are for that crawler alone. */
function rulesIn(text: string, agents: readonly string[]): string[] {
  let applies = true;
  return text
    .toLowerCase()
    .split(/[,;]/)
    .flatMap((part) => {
      const [, name, rest = ''] = /^\s*(?:([a-z][\w.-]*)\s*:)?([^]*)/.exec(part)!;
      if (name !== undefined && VALUED_RULE.test(name)) return [];
      if (name !== undefined) applies = agents.includes(name);
      return applies && !rest.includes(':') ? rest.trim().split(/\s+/) : [];
    });
}

/** What a response asks of a crawler with this name. `page` is absent unless it is HTML. */
export function robotsRules(
  header: string | undefined,
  page: Document | undefined,
  botName: string,
): { noindex: boolean; nofollow: boolean } {
  const agents = ['robots', botName.toLowerCase()];
  const texts = [header ?? ''];
  for (const meta of page && /no(?:index|follow|ne)/i.test(page.text) ? page.root.css('meta[name][content]') : []) {
    if (agents.includes(meta.xpath('@name').get('').trim().toLowerCase())) texts.push(meta.xpath('@content').get(''));
  }
  const rules = new Set(texts.flatMap((text) => rulesIn(text, agents)));
  return { noindex: rules.has('noindex') || rules.has('none'), nofollow: rules.has('nofollow') || rules.has('none') };
}

/** The URLs to which a page has only `rel=nofollow` links. */
export function nofollowUrls(page: Document): Set<string> {
  const urls = new Set<string>();
  if (!/nofollow/i.test(page.text)) return urls;
  const { anchors } = page.outline();
  const urlOf = (href: string): string => withoutFragment(page.resolve(href) ?? href);
  for (const { href, rel } of anchors) if (isNofollow(rel)) urls.add(urlOf(href));
  for (const { href, rel } of anchors) if (!isNofollow(rel)) urls.delete(urlOf(href));
  return urls;
}
