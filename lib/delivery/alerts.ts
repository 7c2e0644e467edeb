import { counted } from '../base/counted.ts';
import { toError } from '../base/errors.ts';
import type { Crawl } from '../model/crawl.ts';
import { type Change, parseAddress, type Target, toFunction } from '../model/destinations.ts';
import { Secret } from '../model/request/secret.ts';
import { jsonText, shorten } from '../results/export/text.ts';
import type { Spider } from '../spider/spider.ts';
import { readEntry } from '../state/entries.ts';
import type { Worker } from '../worker/worker.ts';
import { Secrets } from './sinks/sink.ts';
import { post } from './sinks/post.ts';

const MAX_LINES = 20;
const MAX_LINE_LENGTH = 600;

/** A chat would take `<!channel>`, `@here` and `[text](url)` in scraped text for a call or a link. */
function forChat(text: string): string {
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return escaped.replace(/(?<!\w)@|\](?=\()/g, '$&\u2060');
}

export const stackFlag = ({ privateHosts }: Worker): string => (privateHosts === 'seeded' ? '' : ' --stack NAME');

/** Tells the spider's webhooks and the stack's topic. Gives why any could not be told. */
export async function alert({ ports }: Worker, spider: Spider, lines: readonly string[]): Promise<string[]> {
  // Scraped text cannot add a line of its own.
  const text = lines.map((line) => shorten(line.replace(/[\s\p{Cc}]+/gu, ' '), MAX_LINE_LENGTH)).join('\n');
  const body = JSON.stringify({ text: forChat(text), mrkdwn: false, unfurl_links: false, unfurl_media: false });
  const secrets = new Secrets(ports);
  const hooks = (spider.alerts ?? []).filter((each) => typeof each === 'string' || each instanceof Secret);
  const sent = await Promise.allSettled([
    ...hooks.map(async (hook) => post(ports.clock, parseAddress('webhook', (await secrets.read(hook)).trim()), body)),
    ports.outlets?.alert?.(`Dragline: ${spider.name}`, text) ?? Promise.resolve(),
  ]);
  return sent.flatMap((each) => (each.status === 'rejected' ? [secrets.hide(toError(each.reason).message)] : []));
}

/** Whether it reached everyone. An alert that fails is logged, and fails nothing else. */
export async function tryAlert(worker: Worker, spider: Spider, lines: readonly string[]): Promise<boolean> {
  const problems = await alert(worker, spider, lines);
  for (const problem of problems) worker.ports.log('ERROR', `An alert about ${spider.name} was not sent. ${problem}`);
  return problems.length === 0;
}

/** Tells of each crawl with these problems, and of the first of its scope that has none again. */
export async function alertOfCrawl(
  worker: Worker,
  spider: Spider,
  crawl: Crawl,
  problems: readonly string[],
): Promise<void> {
  const { ledger } = worker.ports;
  const key = { partition: `failing/${spider.name}`, sort: `scope ${crawl.plan?.scope}` };
  const subject = `Crawl ${crawl.id} of ${spider.name}`;
  if (problems.length > 0) {
    await ledger.put([{ ...key, tag: 'failing', value: crawl.id }]);
    const rows = crawl.changes
      ? ''
      : ' It was not published, so the current rows and the destinations are as they were.';
    const way = `For more, run: dragline status ${crawl.id}${stackFlag(worker)}`;
    await tryAlert(worker, spider, [`${subject} failed.${rows}`, ...problems.slice(-MAX_LINES), way]);
  } else if (await readEntry(ledger, key)) {
    const lines = [`${subject} succeeded, so the spider has recovered. There is nothing to do.`];
    if (await tryAlert(worker, spider, lines)) await ledger.delete([key]);
  }
}

function describeChange({ change, table, page, row, fields }: Change): string {
  const moves = Object.entries<{ old: unknown; new: unknown }>(fields ?? {}).map(
    ([name, field]) => `${name} ${shorten(jsonText(field.old), 80)} → ${shorten(jsonText(field.new), 80)}`,
  );
  return `${table}, ${change}: ${moves.map((move) => `${move}, `).join('')}${shorten(jsonText(row), 200)} ${page ?? ''}`;
}

/** The spider's tests of changes as one more destination, so that no change is missed while a webhook is down. */
export function watcherOf(worker: Worker, spider: Spider): Target | undefined {
  const tests = (spider.alerts ?? []).filter((each) => typeof each === 'object' && 'when' in each);
  if (tests.length === 0) return undefined;
  return toFunction({ name: 'alerts' }, async ({ crawl, changes }) => {
    const found: Change[] = [];
    for (const change of changes)
      if ((await Promise.all(tests.map(async (test) => test.when(change)))).some(Boolean)) found.push(change);
    if (found.length === 0) return;
    const [problem] = await alert(worker, spider, [
      `Crawl ${crawl} of ${spider.name} has ${counted(found.length, 'change')} that you asked to hear of.`,
      ...found.slice(0, MAX_LINES).map(describeChange),
      `For all its changes, run: dragline changes ${crawl}${stackFlag(worker)}`,
    ]);
    if (problem) throw new Error(problem);
  });
}
