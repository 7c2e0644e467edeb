import { UsageError } from '../../base/errors.ts';

/**
 * Tests whether a URL is on one of the domains or their subdomains. A domain with a port means that port alone.
 * `option` names the list in an error.
 */
export function onDomains(domains: readonly string[], option: string): (url: string) => boolean {
  let longest = 0;
  const listed = new Set(
    domains.map((domain) => {
      const url = domain.includes('/') ? null : URL.parse(`http://${domain.trim().replace(/^\*?\./, '')}`);
      if (!url) throw new UsageError(`${option} takes domains such as example.com, not "${domain}".`);
      longest = Math.max(longest, url.hostname.length);
      return url.hostname.replace(/\.$/, '') + (/:\d+$/.exec(domain.trim())?.[0] ?? '');
    }),
  );
  return (text) => {
    const url = new URL(text);
    const port = url.port || (url.protocol === 'https:' ? '443' : '80');
    const host = `.${url.hostname.replace(/\.$/, '')}`;
    for (let dot = host.indexOf('.', host.length - longest - 1); dot >= 0; dot = host.indexOf('.', dot + 1)) {
      const domain = host.slice(dot + 1);
      if (listed.has(domain) || listed.has(`${domain}:${port}`)) return true;
    }
    return false;
  };
}
