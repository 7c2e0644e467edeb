import { isIP } from 'node:net';
import { inRanges } from '../../model/web/host-patterns.ts';

/** The addresses of a host name. */
export type Resolver = (hostname: string) => Promise<readonly string[]>;

/** IANA's special-purpose ranges that are not globally reachable, and multicast. */
const isSpecialV4 = inRanges([
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.0.2.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '198.51.100.0/24',
  '203.0.113.0/24',
  '224.0.0.0/3',
]);
const isGlobalV6 = inRanges(['2000::/3']);
const isSpecialV6 = inRanges(['2001::/23', '2001:db8::/32', '2002::/16', '3fff::/20']);
/** IPv4-mapped addresses, and NAT64's: both lead to the IPv4 address in their last 32 bits. */
const wrapsV4 = inRanges(['::ffff:0:0/96', '64:ff9b::/96']);

/** Whether an address is on the public internet. Anything that is not an address is not. */
export function isPublicAddress(address: string): boolean {
  if (isIP(address) === 4) return !isSpecialV4(address);
  const normal = URL.parse(`http://[${address}]`)?.hostname.slice(1, -1);
  if (normal === undefined) return false;
  if (!wrapsV4(normal)) return isGlobalV6(normal) && !isSpecialV6(normal);
  const groups = normal
    .split(':')
    .slice(-2)
    .map((group) => parseInt(group || '0', 16));
  return !isSpecialV4(groups.flatMap((group) => [group >> 8, group & 255]).join('.'));
}
