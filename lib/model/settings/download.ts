import { z } from 'zod';
import { isHostPattern } from '../web/host-patterns.ts';
import { BROWSERS_POLICY, REFERRER_POLICIES } from '../web/referrer.ts';

/** What `secret()` makes, or the same as JSON after `-s`. Settings never come from a page, so the shape is enough. */
const textOrSecret = z.union([z.string(), z.object({ secret: z.string().min(1), prefix: z.string().optional() })]);
const hostPattern = z.string().refine(isHostPattern, 'Expected a host, host:port, *.domain, address range or *');
const isHttpsOrigin = (text: string): boolean => /^https:\/\/[^/@]+\/$/.test(URL.parse(text)?.href ?? '');
const on = z.boolean().default(true);

/** Settings for how one request is downloaded. */
export const downloadSettings = {
  downloadTimeout: z.number().positive().default(180).describe('Seconds that one download may take in all.'),
  downloadStallTimeout: z
    .number()
    .positive()
    .default(20)
    .describe('Seconds allowed for connecting, and for each kilobyte of a body.'),
  downloadMaxsize: z
    .int()
    .min(0)
    .default(64 * 1024 * 1024)
    .describe('Bytes that a body may have, once decompressed. 0 is no limit.'),
  dnsTimeout: z.number().positive().default(10).describe('Seconds that the look-up of a host name may take.'),
  http2Enabled: z
    .boolean()
    .optional()
    .describe(
      'Whether HTTP/2 is used with the https servers that offer it. By default it is, but on Node 20 only with those that speak nothing else.',
    ),
  downloadFailOnDataloss: on.describe('Whether a body that was cut short is retried and then fails, or is parsed.'),
  compressionEnabled: on.describe('Whether servers are asked to compress.'),
  defaultRequestHeaders: z
    .record(z.string(), z.string())
    .default({ Accept: 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8', 'Accept-Language': 'en' })
    .describe('Headers for requests that do not have their own of that name.'),
  userAgent: z.string().optional().describe('The User-Agent header. The default names BOT_NAME and Dragline.'),
  userAgents: z.array(z.string()).default([]).describe('User agents to take in turn, in place of USER_AGENT.'),
  webBotAuthKey: z
    .object({ secret: z.string().min(1) }, "Expected secret('NAME'), as settings are stored with the crawl")
    .optional()
    .describe('The secret that holds an Ed25519 key, with which every request is signed.'),
  webBotAuthAgent: z
    .string()
    .refine(isHttpsOrigin, 'Expected an https URL with no path, such as https://bot.example')
    .optional()
    .describe('The site that publishes the public half of WEB_BOT_AUTH_KEY.'),
  refererEnabled: on.describe('Whether the Referer header is sent.'),
  referrerPolicy: z
    .enum(REFERRER_POLICIES)
    .default(BROWSERS_POLICY)
    .describe('How much of the referring URL is sent, and to whom.'),
  redirectEnabled: on.describe('Whether redirects are followed.'),
  redirectMaxTimes: z.int().min(0).default(20).describe('Redirects that one request may follow.'),
  metarefreshEnabled: on.describe('Whether a refresh in a meta element or header is followed.'),
  metarefreshMaxdelay: z.number().min(0).default(100).describe('A refresh after this many seconds or more is ignored.'),
  retryEnabled: on.describe('Whether failed downloads are tried again.'),
  retryTimes: z.int().min(0).default(2).describe('Further attempts after a download fails.'),
  retryHttpCodes: z
    .array(z.int())
    .default([500, 502, 503, 504, 522, 524, 408, 429])
    .describe('Statuses that are tried again.'),
  retryDelay: z
    .number()
    .min(0)
    .default(0.5)
    .describe('Seconds before the first retry. It doubles for each further one.'),
  outageTimeout: z
    .number()
    .min(0)
    .default(300)
    .describe('Seconds that requests wait for a host that has stopped answering. With 0 they do not wait.'),
  cookiesEnabled: on.describe('Whether cookies are kept and sent back.'),
  cookiesDebug: z.boolean().default(false).describe('Whether the names of cookies sent and received are logged.'),
  httpAuth: z
    .record(hostPattern, z.strictObject({ username: textOrSecret, password: textOrSecret }))
    .default({})
    .describe('Credentials for basic authentication, by host.'),
  credentialHosts: z
    .array(hostPattern)
    .default([])
    .describe('Further hosts that are sent headers which may be credentials, by default or after a redirect.'),
  proxies: z.array(textOrSecret).default([]).describe('URLs of HTTP, HTTPS or SOCKS5 proxies, to take in turn.'),
  httpproxyEnabled: on.describe('Whether, without PROXIES, the variables http_proxy, https_proxy and no_proxy apply.'),
  tlsUnverifiedHosts: z.array(hostPattern).default([]).describe('Hosts whose TLS certificates are not checked.'),
  privateHosts: z
    .array(hostPattern)
    .default([])
    .describe('Hosts, besides seeded ones, that may have private addresses. Only a local crawl reads it.'),
  privateStartUrls: on.describe("Whether a local crawl's start URLs may have private addresses without being listed."),
  httpcacheEnabled: z.boolean().default(false).describe('Whether responses are stored and used again.'),
  httpcacheExpirationSecs: z
    .number()
    .min(0)
    .default(0)
    .describe('Seconds for which a stored response is used. 0 is for ever.'),
  httpcacheIgnoreHttpCodes: z
    .array(z.int())
    .default([])
    .describe('Statuses that are not stored, besides 304, 408, 429 and 5xx.'),
  httpcacheIgnoreMissing: z.boolean().default(false).describe('Whether a request that is not in the cache is skipped.'),
};
