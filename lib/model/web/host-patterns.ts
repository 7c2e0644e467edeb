import { BlockList, isIP } from 'node:net';

/** Tests a URL's host. `address` is what the name resolved to, if that is known. */
export type HostTest = (url: URL, address?: string) => boolean;

/** A URL's host as `node:net` takes it: IPv6 without brackets. */
export function bareHost(url: URL): string {
  return url.hostname.startsWith('[') ? url.hostname.slice(1, -1) : url.hostname;
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === 'https:' ? 443 : 80));
}

/** Tests addresses against ranges such as `10.0.0.0/8`. An IPv4 range also holds its IPv4-mapped IPv6 addresses. */
export function inRanges(ranges: readonly string[]): (address: string) => boolean {
  const familyOf = (address: string): 'ipv4' | 'ipv6' => (address.includes(':') ? 'ipv6' : 'ipv4');
  const list = new BlockList();
  for (const range of ranges) {
    const [first = '', bits] = range.split('/');
    list.addSubnet(first, Number(bits), familyOf(first));
  }
  return (address) => list.check(address, familyOf(address));
}

function compile(pattern: string): HostTest | undefined {
  if (pattern === '*') return () => true;
  const [, first = '', bits] = /^(.+)\/(\d+)$/.exec(pattern) ?? [];
  if (isIP(first) && Number(bits) <= (isIP(first) === 4 ? 32 : 128)) {
    const holds = inRanges([pattern]);
    return (url, address = bareHost(url)) => holds(address);
  }
  const isDomain = pattern.startsWith('*.');
  const host = isIP(pattern) === 6 ? `[${pattern}]` : pattern.slice(isDomain ? 2 : 0);
  const name = /[/*@?#]/.test(host) ? undefined : URL.parse(`http://${host}`)?.hostname;
  if (name === undefined) return undefined;
  const port = /:(\d+)$/.exec(host)?.[1];
  return (url) =>
    (url.hostname === name || (isDomain && url.hostname.endsWith(`.${name}`))) &&
    (port === undefined || Number(port) === portOf(url));
}

/** Whether this is a host, `host:port`, `*.domain` (which takes in the domain itself), an address range or `*`. */
export function isHostPattern(pattern: string): boolean {
  return compile(pattern) !== undefined;
}

/** Tests for any of the patterns. An invalid one matches nothing. */
export function matchHosts(patterns: readonly string[]): HostTest {
  const tests = patterns.flatMap((pattern) => compile(pattern) ?? []);
  return (url, address) => tests.some((test) => test(url, address));
}
