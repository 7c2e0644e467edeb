import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { Cache } from '../../../base/collections.ts';
import { Semaphore } from '../../../base/concurrency.ts';
import { systemClock, within } from '../../../ports/clock.ts';
import { assertDescriptor } from './descriptors.ts';

const CACHE_MS = 60_000;
/** Some name servers never answer for IPv6, so that answer is awaited only this long after IPv4's (RFC 8305). */
const IPV6_GRACE_MS = 50;
/** The first wait before a query is repeated. It doubles each time. */
const REPEAT_MS = 1000;
/** The name server knows no such name, or there is no name server. */
const UNKNOWN = ['ENOTFOUND', 'ENODATA', 'ECONNREFUSED', 'EREFUSED', 'EBADNAME'];
const HOSTS_FILE =
  process.platform === 'win32' ? `${process.env.SystemRoot}\\System32\\drivers\\etc\\hosts` : '/etc/hosts';

const answers = new Cache<{ until: number; addresses: Promise<readonly string[]> }>(5000);
const hostsFiles = new Map<string, { until: number; names: Map<string, string[]> }>();
/** The system's look-up holds a thread until it ends. Node has two for that, and the AWS SDK needs the other. */
const systemLookups = new Semaphore(1);

export interface DnsOptions {
  readonly timeoutMs: number;
  /** In place of the system's name servers and look-up. */
  readonly servers?: readonly string[];
  readonly hostsFile?: string;
}

function readHosts(file: string): Map<string, string[]> {
  const names = new Map<string, string[]>();
  let text = '';
  try {
    text = readFileSync(file, 'utf8');
  } catch {
    assertDescriptor();
  }
  for (const line of text.split('\n')) {
    const [address = '', ...aliases] = line.split('#', 1)[0]!.trim().toLowerCase().split(/\s+/);
    if (isIP(address)) for (const alias of aliases) names.set(alias, [...(names.get(alias) ?? []), address]);
  }
  return names;
}

function listedIn(file: string, name: string): string[] | undefined {
  let hosts = hostsFiles.get(file);
  if (!hosts || hosts.until < Date.now())
    hostsFiles.set(file, (hosts = { until: Date.now() + CACHE_MS, names: readHosts(file) }));
  return hosts.names.get(name) ?? (/(?:^|\.)localhost$/.test(name) ? ['127.0.0.1', '::1'] : undefined);
}

async function lookUp(host: string, { timeoutMs, servers, hostsFile = HOSTS_FILE }: DnsOptions): Promise<string[]> {
  const listed = listedIn(hostsFile, host.replace(/\.$/, ''));
  if (listed) return listed;
  const dns = process.getBuiltinModule('node:dns/promises');
  // Each look-up has a resolver of its own, as that is the only way to cancel its queries.
  const resolver = new dns.Resolver({ timeout: REPEAT_MS, tries: 6 });
  if (servers) resolver.setServers(servers);
  const endsAt = Date.now() + timeoutMs;
  const late = (): Error => new Error(`no answer within ${timeoutMs / 1000} s, the DNS_TIMEOUT`);
  let stopTimer = systemClock.after(timeoutMs, () => resolver.cancel());
  const [v4, v6] = await Promise.allSettled([
    resolver.resolve4(host).then((found) => {
      stopTimer();
      stopTimer = systemClock.after(IPV6_GRACE_MS, () => resolver.cancel());
      return found;
    }),
    resolver.resolve6(host),
  ]);
  stopTimer();
  const found = [v4, v6].flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  if (found.length > 0) return found;
  assertDescriptor();
  const error = (v4.status === 'rejected' ? v4.reason : new Error('it has no address')) as NodeJS.ErrnoException;
  if (error.code === 'ECANCELLED') throw late();
  // Some name servers report a failure for a name with no dot, which only a search domain completes.
  if (servers || (host.includes('.') && !UNKNOWN.includes(error.code ?? 'ENODATA'))) throw error;
  // The system may know better, by a search domain, a VPN or multicast DNS.
  const ask = async (): Promise<string[]> =>
    Date.now() < endsAt ? (await dns.lookup(host, { all: true })).map(({ address }) => address) : Promise.reject(error);
  return within(
    systemClock,
    endsAt - Date.now(),
    () => error,
    () => systemLookups.run(ask),
  );
}

/** Asks the name servers itself, so a silent one holds up no other name. Answers are cached, and failures are not. */
export function dnsResolver(options: DnsOptions): (host: string) => Promise<readonly string[]> {
  return (host) => {
    const known = answers.get(host);
    if (known && known.until > Date.now()) return known.addresses;
    const answer = { until: Date.now() + CACHE_MS, addresses: lookUp(host, options) };
    answer.addresses.catch(() => (answer.until = 0));
    answers.set(host, answer);
    return answer.addresses;
  };
}
