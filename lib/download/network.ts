import { withQuery } from '../model/request/encode-body.ts';
import { RequestError, throughPort } from '../model/request/errors.ts';
import { basicAuth, cookiePair, headerOf, withDefaultHeader, withoutHeaders } from '../model/request/headers.ts';
import { urlOf } from '../model/request/parsed-url.ts';
import { type Request, withRouteOf } from '../model/request/request.ts';
import { sealSecrets } from '../model/request/secret.ts';
import { hostOf } from '../model/web/host-name.ts';
import { matchHosts } from '../model/web/host-patterns.ts';
import { Response } from '../spider/response/response.ts';
import { seededSchemes } from '../state/seeded-hosts.ts';
import type { CrawlContext } from '../worker/context.ts';
import { transferOf } from '../worker/transfer.ts';
import { renderingOf } from './browser/transport.ts';
import type { Reach } from './browser/visit.ts';
import { receiveFile } from './files/receive.ts';
import type { Resolver } from './http/addresses.ts';
import { httpTransport } from './http/client.ts';
import type { ConnectRules } from './http/connect.ts';
import { dnsResolver } from './http/dial/dns.ts';
import type { Download } from './middleware/attempt.ts';
import { downloaderTransport } from './transport/downloader.ts';
import { revealSecrets } from './transport/secrets.ts';
import { signing } from './transport/signing.ts';
import { refuser, type Transport } from './transport/transport.ts';

/** The part of a function's remaining time that a patient request may spend waiting at the gate. */
const PATIENT_SHARE = 1 / 3;

/** Where a crawl may connect. */
export function rulesOf({ context, ports, worker: { privateHosts } }: CrawlContext, resolve?: Resolver): ConnectRules {
  const isLocal = privateHosts === 'seeded';
  // Whoever can send a seed can give settings, so a stack does not take its list from them.
  const isListed = matchHosts(isLocal ? context.settings.privateHosts : privateHosts);
  return {
    resolve: resolve ?? dnsResolver({ timeoutMs: context.settings.dnsTimeout * 1000 }),
    allowsPrivate: async (url, address) =>
      isListed(url, address) ||
      (isLocal &&
        context.settings.privateStartUrls &&
        (await throughPort(seededSchemes(ports.ledger, context.crawlId, url.host))) !== undefined),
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

/** The transport for a crawl's pages, the one for its robots.txt, and a browser's ways to the network. */
export function transportsOf(
  ctx: CrawlContext,
  resolve?: Resolver,
): { pages: Transport; robots: Transport } & Omit<Reach, 'forbids'> {
  const { spider, worker, ports } = ctx;
  const rules = rulesOf(ctx, resolve);
  const real = signing(httpTransport(rules, ports), ctx.settings, ports);
  const http = worker.network ? downloaderTransport(worker.network, real, ports) : real;
  if (!spider.downloader) return { pages: http, robots: http, http, rules };
  const own = signing(downloaderTransport(spider.downloader, http, ports), ctx.settings, ports);
  // A downloader may render or invent what it gives, so it is asked for robots.txt only at a host that we cannot find.
  const isNotThere = (error: unknown): boolean =>
    error instanceof RequestError &&
    (['dns error', 'private address'].includes(error.reason) || error.message.includes('ECONNREFUSED'));
  return {
    http,
    rules,
    pages: own,
    robots: (...args) =>
      http(...args).catch((error: unknown) => (isNotThere(error) ? own(...args) : Promise.reject(error))),
  };
}

/** The inner end of the chain: the host's gate, then the transport. Secrets have their values only here, so no middleware can see or store one. */
export function network(
  ctx: CrawlContext,
  transports: ReturnType<typeof transportsOf>,
  forbids: Reach['forbids'],
): Download {
  const { spider, ports } = ctx;
  const { clock } = ports;
  const pagesFor = renderingOf(ctx, transports.pages, { ...transports, forbids });
  return (passed, context, attempt) => {
    const pages = attempt.isForRobots || attempt.receive ? transports.pages : pagesFor(passed, attempt);
    const send = async (onSent?: () => void, probe?: Request): Promise<Response> => {
      if (!probe) attempt.sentAt = clock.now();
      const sealed = sealSecrets(probe ?? passed);
      const revealed = sealed.secrets && (await revealSecrets(sealed, ports, attempt.redactor));
      try {
        const plain = finalForm(revealed?.request ?? sealed);
        const request = attempt.atSend && !attempt.isForRobots ? await attempt.atSend(plain, attempt) : plain;
        // Its answer is no part of this job: it is neither stored as its file nor archived.
        if (probe) return new Response(probe, await transports.pages(request, context, onSent));
        const answer: Awaited<ReturnType<typeof receiveFile>> = await (attempt.isForRobots
          ? transports.robots(request, context, onSent)
          : attempt.receive && passed.file
            ? receiveFile(passed.url, attempt.receive, (onHead) => transports.pages(request, context, onSent, onHead))
            : pages(request, context, onSent, refuser(spider, passed, context)));
        const {
          url: at,
          status,
          headers,
          body,
        } = revealed && !attempt.redactor ? revealed.redactor.answer(answer) : answer;
        // The URL that was sent may have a secret in its query.
        const url = revealed && request.url !== passed.url ? undefined : at;
        const routed = answer.request ? withRouteOf(answer.request, passed) : passed;
        const response = new Response(routed, {
          url,
          status,
          headers,
          body,
          file: answer.file,
          depth: context.depth,
          parser: spider.parser,
        });
        if (answer.attachment) response.saveFile(answer.attachment.content, answer.attachment.file);
        if (attempt.onExchange) await attempt.onExchange(sealed, response, attempt);
        return response;
      } catch (error) {
        throw revealed ? revealed.redactor.error(error) : error;
      }
    };
    const { gate, refusals = 0, isPatient, isAdmitted, isForRobots } = attempt;
    if (!gate) return send();
    const patientUntil = isPatient ? clock.now() + ports.remainingMs() * PATIENT_SHARE : undefined;
    const url = urlOf(passed.url);
    const { origin } = url;
    const cancel = (error: Error): void => transferOf(context)?.cancellers.forEach((end) => end(error));
    return gate.pass(hostOf(url), {
      request: passed,
      origin,
      isForRobots,
      isForLogin: attempt.redactor !== undefined,
      refusals,
      isAdmitted,
      patientUntil,
      send,
      cancel,
    });
  };
}
