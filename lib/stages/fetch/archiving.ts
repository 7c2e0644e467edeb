import { addAliases, type Alias } from '../../download/archive/aliases.ts';
import { addToArchive, type Exchange, Recorder } from '../../download/archive/recorder.ts';
import type { Attempt } from '../../download/middleware/attempt.ts';
import type { RecordPlace } from '../../model/archive.ts';
import type { Report } from '../../model/jobs.ts';
import { type ByteRange, inlineBytes, type ResponseMessage, withPageBody } from '../../model/messages.ts';
import { sealSecrets } from '../../model/request/secret.ts';
import type { Outgoing, Queues } from '../../ports/queues.ts';
import { filesOf } from '../../spider/response/response.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';
import { Wait } from '../../worker/frontier.ts';

/** A larger page would go to the store on its way through SQS, so the parse stage reads it from its record instead. */
const MAX_QUEUED_RECORD_BYTES = 300_000;

const recorderOf = (ctx: CrawlContext): Recorder => new Recorder(ctx);

interface Pending {
  readonly exchanges: readonly Exchange[];
  /** The outcome that is to name the last exchange's record. */
  readonly message?: ResponseMessage;
}

/** Where an outcome's record went, and the page in it if that is the outcome's own. */
interface Placed {
  readonly record: RecordPlace;
  readonly unzipped?: ByteRange;
}

/** It goes with copies of a report, as in a chain it is the page's items that are sent. A job may be in a batch twice. */
const PLACED = Symbol('placed');
type PlacedReport = Report & { [PLACED]?: Placed };

function naming(outgoing: Outgoing): Outgoing {
  const { message } = outgoing;
  if (!('report' in message && PLACED in message.report)) return outgoing;
  const { [PLACED]: placed, ...report } = message.report as PlacedReport;
  const { record, unzipped } = placed!;
  const { key, ...range } = record;
  const named = { ...message, report: { ...report, record } };
  const isLarge = inlineBytes(message) && unzipped && range.length > MAX_QUEUED_RECORD_BYTES;
  return { ...outgoing, message: isLarge ? withPageBody(named, { key, range, unzipped }) : named };
}

/**
 * Archives a batch's exchanges. All that are waiting are written as one, before any message is sent, so a row never
 * names a record that is not there. A crash in between leaves records that no row names, which do no harm.
 */
export class Archiving {
  /** The batch, with queues that wait for the archive. */
  readonly batch: BatchContext;
  readonly #recorder: Recorder;
  #pending: Pending[] = [];
  #written = Promise.resolve();

  constructor(batch: BatchContext) {
    const { ports } = batch;
    const queues: Queues = Object.create(ports.queues) as Queues;
    queues.send = async (queue, outgoing) => {
      await this.flush();
      await ports.queues.send(queue, outgoing.map(naming));
    };
    this.batch = { ...batch, ports: { ...ports, queues } };
    this.#recorder = batch.once(recorderOf);
  }

  /** Runs one attempt at a job, and keeps every exchange that it makes, whatever comes of it. */
  async record(fetch: (attempt: Attempt) => Promise<Outgoing | Wait>): Promise<Outgoing | Wait> {
    const all: Exchange[] = [];
    const attempt: Attempt = {};
    attempt.onExchange = async (passed, response, by) => {
      const request = sealSecrets(passed);
      const at = by.sentAt ?? this.batch.ports.clock.now();
      all.push({ request, response, at, attempt: by.isForRobots ? undefined : by, file: filesOf(response).file });
      const secrets = [...(request.secrets ?? []).map(({ name }) => name), ...(by.revealed ?? [])];
      if (secrets.length > 0) await this.#recorder.noteSecrets(secrets);
    };
    const result = await fetch(attempt);
    const message = !(result instanceof Wait) && result.message.type === 'response' ? result.message : undefined;
    // Middleware may have made further requests after the one whose answer it gave.
    const body = message && inlineBytes(message);
    const main = all.find(({ response }) => response.body === body) ?? all.findLast((one) => one.attempt === attempt);
    if (main && main.response.status < 300) main.file ??= message?.page?.file;
    const exchanges = main ? [...all.filter((one) => one !== main), main] : all;
    if (main && message) Object.assign(message.report, { [PLACED]: {} });
    if (all.length > 0) this.#pending.push({ exchanges, message: main && message });
    return result;
  }

  flush(): Promise<void> {
    return (this.#written = this.#written.then(() => this.#write(this.#pending.splice(0))));
  }

  async #write(pending: readonly Pending[]): Promise<void> {
    if (pending.length === 0) return;
    const { ports, crawl, spiderTally } = this.batch;
    await this.#recorder.catchUp();
    const recorded = pending.map(({ exchanges, message }) =>
      this.#recorder.encode(exchanges, message?.job.kind === 'page' ? message.job.request : undefined),
    );
    const { key, offset } = await addToArchive(
      ports,
      crawl.id,
      recorded.flatMap(({ members }) => members),
    );
    let end = offset;
    const aliases: Alias[] = [];
    for (const [index, { members, body, alias }] of recorded.entries()) {
      const { message, exchanges } = pending[index]!;
      const { length } = members.at(-1)!;
      for (const member of members) end += member.length;
      if (!message) continue;
      if (alias) aliases.push([alias, message.job.id]);
      const isSameBody = inlineBytes(message) === exchanges.at(-1)!.response.body;
      const record = { key, offset: end - length, length };
      Object.assign((message.report as PlacedReport)[PLACED]!, { record, unzipped: isSameBody ? body : undefined });
    }
    await addAliases(ports, crawl.id, aliases);
    spiderTally.inc('archive/bytes', end - offset);
  }
}
