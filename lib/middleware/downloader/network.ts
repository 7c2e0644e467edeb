import { systemResolver } from '../../http/addresses.ts';
import { withQuery } from '../../http/body.ts';
import type { ConnectRules } from '../../http/connect.ts';
import { tooLarge } from '../../http/decompress.ts';
import { createHttpClient, type HttpClient, limitsOf } from '../../http/downloader.ts';
import { type Answer, timedOut } from '../../http/exchange.ts';
import { basicAuth, cookiePair, headerOf, withDefaultHeader, withoutHeaders } from '../../http/headers.ts';
import { matchHosts } from '../../http/host-patterns.ts';
import { revealSecrets } from '../../http/secrets.ts';
import { within } from '../../ports/within.ts';
import { wasSeeded } from '../../protocol/seeded-hosts.ts';
import { throughPort } from '../../spider/failure.ts';
import type { DownloadContext, Downloader } from '../../spider/middleware.ts';
import type { Request } from '../../spider/request.ts';
import { Response } from '../../spider/response.ts';
import { sealSecrets } from '../../spider/secret.ts';
import type { Download, DownloadSetup } from './attempt.ts';

function rulesOf({ context, ports, privateHosts, resolve = systemResolver }: DownloadSetup): ConnectRules {
  const isLocal = privateHosts === 'seeded';
  // Whoever can send a seed can give settings, so a stack does not take its list from them.
  const isListed = matchHosts(isLocal ? context.settings.privateHosts : privateHosts);
  return {
    resolve,
    allowsPrivate: async (url, address) =>
      isListed(url, address) || (isLocal && throughPort(wasSeeded(ports.ledger, context.crawlId, url.host))),
    allowsPrivateProxy: (url, address) => isLocal || isListed(url, address),
    remedy: `To allow it, list the host in ${isLocal ? 'the setting PRIVATE_HOSTS' : "the stack's privateHosts"}.`,
    skipsVerifying: matchHosts(context.settings.tlsUnverifiedHosts),
  };
}

/** Turns the options that may have held secrets into the URL and headers that are sent. */
function finalForm(request: Request): Request {
  const { auth, cookies } = request;
  if (auth) {
    const value = basicAuth(auth.username as string, auth.password as string);
    request = withDefaultHeader({ ...request, auth: undefined }, 'Authorization', value);
  }
  if (cookies) {
    const pairs = Object.entries(cookies).map(([name, value]) => cookiePair(name, value as string));
    const value = [headerOf(request, 'cookie') as string | undefined, ...pairs].filter(Boolean).join('; ');
    const rest = withoutHeaders({ ...request, cookies: undefined }, (name) => name.toLowerCase() === 'cookie');
    request = withDefaultHeader(rest, 'Cookie', value);
  }
  return withQuery(request);
}

/** Holds a spider's own downloader to the limits on time and size. */
async function askDownloader(
  downloader: Downloader,
  request: Request,
  context: DownloadContext,
  { ports }: DownloadSetup,
  http: HttpClient,
): Promise<Answer & { url: string }> {
  const { timeoutMs, maxBytes } = limitsOf(request, context.settings, ports);
  const response = await within(
    ports.clock,
    timeoutMs,
    () => timedOut(timeoutMs),
    async () =>
      downloader(request, context, async (passed) => new Response(passed, await http(passed, context.retries))),
  );
  if (!(response instanceof Response)) throw new TypeError("A spider's downloader must give a Response.");
  const { url, status, headers, body } = response;
  if (body.length > maxBytes) throw tooLarge(maxBytes);
  return { url, status, headers, body: Buffer.from(body.buffer, body.byteOffset, body.length) };
}

/** The inner end of the chain. Secrets have their values only here, so no middleware can see or store one. */
export function network(setup: DownloadSetup): Download {
  const { spider, ports } = setup;
  const http = createHttpClient(rulesOf(setup), setup.context.settings, ports);
  return async (gated, context, attempt) =>
    attempt.gate(
      gated,
      async (passed, onSent) => {
        const sealed = sealSecrets(passed);
        const revealed = sealed.secrets && (await revealSecrets(sealed, ports, attempt.redactor));
        try {
          const request = finalForm(revealed?.request ?? sealed);
          if (spider.downloader) onSent?.();
          const answer: Answer & { url?: string } = await (spider.downloader
            ? askDownloader(spider.downloader, request, context, setup, http)
            : http(request, context.retries, onSent));
          const { status, headers, body } = revealed && !attempt.redactor ? revealed.redactor.answer(answer) : answer;
          // The URL that was sent may have a secret in its query.
          const url = revealed && request.url !== passed.url ? undefined : answer.url;
          return new Response(passed, { url, status, headers, body, depth: context.depth, parser: spider.parser });
        } catch (error) {
          throw revealed ? revealed.redactor.error(error) : error;
        }
      },
      context,
    );
}
