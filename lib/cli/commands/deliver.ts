import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';
import { release } from '../../delivery/follow.ts';
import { targetNamed } from '../../model/destinations.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { cursorKey, editionsOf, listCursors } from '../../results/edition/cursors.ts';
import { readHead } from '../../results/edition/head.ts';
import { listCrawls } from '../../state/crawls.ts';
import { bookDelivery, DELIVERIES, isSameBooking, listBookings } from '../../delivery/bookings.ts';
import { type Backend, findCrawl, type LocalBackend, withBackend } from '../backend/backend.ts';
import { destinationLine, destinationsOf } from '../../delivery/status.ts';
import { targetOf } from '../backend/spider-files.ts';
import { STACK_POLL_MS } from '../crawl/follow.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption, toOption } from '../input/options.ts';
import { targetKind } from '../input/target-kind.ts';
import { resolveTarget } from '../input/target.ts';
import { storableTargets } from '../crawl/to.ts';
import { Failed } from '../output/explain.ts';
import { logToTerminal } from '../output/log.ts';
import { note } from '../output/terminal.ts';

async function deliverHere({ ports }: LocalBackend, typed: string, to: readonly string[]): Promise<readonly string[]> {
  const [{ folderWorker }, { deliver }] = await Promise.all([
    import('../../runtime/local/crawl.ts'),
    import('../../delivery/deliver.ts'),
  ]);
  const { findSpider } = await import('../../worker/worker.ts');
  const { project, spider } = await resolveTarget(typed);
  const order = {
    spider: findSpider(project, spider.name)!,
    to,
    id: uniqueToken(ports.clock),
    isOutOfTime: () => false,
  };
  return (await deliver(folderWorker(ports, project, logToTerminal), order))!;
}

/** The stack does the work, as it has the secrets and may be alone in reaching the database. */
async function deliverThere({ ports }: Backend, spider: string, to: readonly string[]): Promise<readonly string[]> {
  const asked = { spider, to, dueAt: 0, tries: 0 };
  await bookDelivery(ports, asked);
  await ('sweepSoon' in ports.queues && ports.queues.sweepSoon?.(DELIVERIES, 0));
  for (;;) {
    await sleep(STACK_POLL_MS);
    // A crawl that fails to deliver meanwhile replaces the booking with its own.
    const booking = (await listBookings(ports.ledger)).find(({ value }) => isSameBooking(value, asked))?.value;
    if (!booking || booking.problems) return booking?.problems ?? [];
  }
}

async function forget({ ports }: Backend, spider: string, name: string): Promise<void> {
  const { ledger } = ports;
  const cursors = await listCursors(ledger, spider);
  const cursor = cursors.find((each) => each.name === name);
  if (!cursor) {
    const near = suggest(
      name,
      cursors.map((each) => each.name),
    );
    throw new UsageError(`Spider ${spider} has no such destination.${near || ' "dragline status" lists them.'}`);
  }
  for (const entry of (await listBookings(ledger)).filter(({ value }) => value.spider === spider)) {
    const to: string[] = [];
    for (const text of entry.value.to)
      if ((await targetNamed(text, async () => undefined)).name !== name) to.push(text);
    await ledger.put([{ ...entry, tag: uniqueToken(ports.clock), value: { ...entry.value, to, dueAt: 0 } }]);
  }
  await ledger.delete([cursorKey(spider, name)]);
  for (const edition of editionsOf(cursor)) await release(ports, spider, edition);
  note(`Forgot ${name}. If it is delivered to again, it starts from nothing.`);
}

export default defineCommand({
  summary: "Bring a spider's destinations up to its current rows, without a crawl",
  description: 'Without a name, the spider of the latest crawl. A new destination gets every current row.',
  positionals: ['[spider name | spider file]'],
  options: {
    ...toOption,
    forget: { type: 'string', value: 'NAME', help: 'Deliver nothing, and forget how far this destination has got.' },
    ...stackOption,
  },
  examples: ['dragline deliver shop', 'dragline deliver shop --to postgres://db.example/shop'],
  run: (values, [given]) =>
    withBackend(values.stack, async (backend) => {
      const { ports } = backend;
      const to = storableTargets(values.to, values.stack);
      const isFile = given !== undefined && targetKind(given) === 'file';
      const spider = isFile
        ? (await resolveTarget(given)).spider.name
        : (given ?? (await findCrawl(backend, undefined)).spider);
      if (!/^[\w.-]{1,64}$/.test(spider)) throw new UsageError('Name a spider. A destination goes after --to.');
      if (values.forget !== undefined) return forget(backend, spider, values.forget);
      if (!(await readHead(ports, spider)).latest?.edition)
        throw new UsageError(`No crawl of ${spider} has been published, so there is nothing to deliver.`);
      let problems: readonly string[];
      if (backend.stack === undefined) {
        const last = isFile ? undefined : (await listCrawls(ports.ledger)).find((crawl) => crawl.spider === spider);
        problems = await deliverHere(backend, last ? await targetOf(ports.ledger, last) : (given ?? spider), to);
      } else problems = await deliverThere(backend, spider, to);
      const destinations = await destinationsOf(ports, spider);
      // One that could not be reached may have lost its rows, so it is not called up to date.
      for (const each of destinations.filter(({ behind, error }) => behind > 0 || error === null))
        note(destinationLine({ ...each, error: null }), each.behind > 0 ? 'yellow' : 'green');
      if (problems.length > 0) throw new Failed(problems.join('\n'));
      if (destinations.length === 0)
        throw new UsageError(`Spider ${spider} has no destinations. Give it some, or add --to URL.`);
    }),
});
