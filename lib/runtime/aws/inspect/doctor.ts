import { GetAccountSettingsCommand, LambdaClient, ListEventSourceMappingsCommand } from '@aws-sdk/client-lambda';
import { GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { mapLimited } from '../../../base/concurrency.ts';
import { counted } from '../../../base/counted.ts';
import { toError } from '../../../base/errors.ts';
import type { Store } from '../../../ports/store.ts';
import { dayOf, parseName, tablePrefix } from '../../../results/files/names.ts';
import { quoteName } from '../../../results/sql/dialects.ts';
import { PARTITION_COLUMN } from '../../../results/tables/columns.ts';
import { crawlKey, listActive } from '../../../state/crawls.ts';
import type { Crawl } from '../../../model/crawl.ts';
import { listTables, openAthena, queryAthena } from '../athena.ts';
import { CLIENT_OPTIONS } from '../client.ts';
import { secretListName } from '../config.ts';
import { readParameter, readSecret } from '../lambda/secret-stores.ts';
import type { Stack } from '../stack.ts';

/** What one check found. With `mend`, it is a problem. */
export interface Finding {
  readonly check: string;
  readonly found: string;
  readonly mend?: string;
  /** How long a step of the smoke test took. */
  readonly seconds?: number;
}

type Found = Omit<Finding, 'check'>;
type Checked = Stack & { readonly name: string };

/** Under the smallest default quota of Athena's active queries. */
const QUERIES_AT_ONCE = 5;
/** A sweep comes each minute, and a dead one's lease lasts four. */
const UNSWEPT_MS = 600_000;

async function mappingsOf({ parts, config }: Checked) {
  const lambda = new LambdaClient(CLIENT_OPTIONS);
  const all = await mapLimited(Object.values(parts.stages), 1, async ({ function: FunctionName }) => {
    const { EventSourceMappings = [] } = await lambda.send(new ListEventSourceMappingsCommand({ FunctionName }));
    return EventSourceMappings;
  });
  // A queue's ARN and its URL both end in its name.
  return Object.entries(config.queues).map(([queue, url]) => ({
    queue,
    mapping: all.flat().find(({ EventSourceArn }) => url.endsWith(`/${EventSourceArn?.split(':').at(-1)}`)),
  }));
}

async function* concurrency(stack: Checked): AsyncGenerator<Found> {
  const { AccountLimit } = await new LambdaClient(CLIENT_OPTIONS).send(new GetAccountSettingsCommand({}));
  const free = AccountLimit?.UnreservedConcurrentExecutions ?? AccountLimit?.ConcurrentExecutions ?? 0;
  // The scheduled sweep takes one, unless it is queued. Solo queues mostly work while their stage's own does not.
  const needed = (await mappingsOf(stack))
    .filter(({ queue }) => !queue.endsWith('-solo'))
    .reduce(
      (sum, { mapping }) => sum + (mapping?.ScalingConfig?.MaximumConcurrency ?? 0),
      stack.parts.isSweepQueued ? 0 : 1,
    );
  yield {
    found: `The stack runs up to ${needed} workers, and the account has room for ${free}.`,
    mend:
      needed > free
        ? `Ask for Lambda's "Concurrent executions" to be raised in Service Quotas, or lower any of the construct's "concurrency" that is over 2.`
        : undefined,
  };
}

async function* mappings(stack: Checked): AsyncGenerator<Found> {
  const all = await mappingsOf(stack);
  const problems = all.flatMap(({ queue, mapping }): Found[] => {
    if (!mapping)
      return [
        {
          found: `No function reads the ${queue} queue.`,
          mend: 'Its mapping was deleted. "cdk drift" shows what to restore.',
        },
      ];
    const { UUID, State, FunctionResponseTypes = [] } = mapping;
    const update = `aws lambda update-event-source-mapping --uuid ${UUID}`;
    if (State !== 'Enabled' && !stack.parts.resting.includes(UUID!))
      return [{ found: `The mapping of the ${queue} queue is ${State}.`, mend: `Run: ${update} --enabled` }];
    if (FunctionResponseTypes.includes('ReportBatchItemFailures')) return [];
    const mend = `Run: ${update} --function-response-types ReportBatchItemFailures`;
    return [{ found: `The mapping of the ${queue} queue deletes messages that failed.`, mend }];
  });
  yield* problems.length > 0 ? problems : [{ found: `Each of the ${all.length} queues has its function.` }];
}

async function* deadLetters({ parts }: Checked): AsyncGenerator<Found> {
  const sqs = new SQSClient({ ...CLIENT_OPTIONS, useQueueUrlAsEndpoint: false });
  let isClear = true;
  for (const [stage, { deadLetters: QueueUrl, logGroup }] of Object.entries(parts.stages)) {
    const { Attributes = {} } = await sqs.send(
      new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['ApproximateNumberOfMessages', 'QueueArn'] }),
    );
    const count = Number(Attributes.ApproximateNumberOfMessages);
    if (count === 0) continue;
    isClear = false;
    yield {
      found: `The ${stage} function gave up on ${counted(count, 'message')}.`,
      mend: `Find the cause in the log group ${logGroup}, then run: aws sqs start-message-move-task --source-arn ${Attributes.QueueArn}`,
    };
  }
  if (isClear) yield { found: 'There are none.' };
}

/** They are read with the caller's rights, which are not the functions'. So a refusal proves nothing, and is no problem. */
export async function* secrets({ config }: Checked): AsyncGenerator<Found> {
  const ids = { ...config.secrets };
  for (let list = 0; list < (config.secretLists ?? 0); list++)
    Object.assign(ids, JSON.parse((await readParameter(secretListName(config.name, list)))!));
  let read = 0;
  for (const [name, id] of Object.entries(ids)) {
    const value = await readSecret(id).catch(toError);
    if (typeof value === 'string') read++;
    else if (!value?.name.startsWith('AccessDenied'))
      yield {
        found: `The secret ${name} cannot be read: ${value?.name ?? 'it is not text'}.`,
        mend: `Store its text in ${id}, or correct the construct's "secrets".`,
      };
  }
  yield { found: `Your role can read ${read} of the stack's ${counted(Object.keys(ids).length, 'secret')}.` };
}

async function* sweep({ ports: { ledger, clock }, parts }: Checked): AsyncGenerator<Found> {
  const open = await ledger.get<Crawl>((await listActive(ledger)).map(({ id }) => crawlKey(id)));
  const stuck = open.flatMap((entry) => {
    const { id, sweeping, activity, startedAt } = entry?.value ?? {};
    const since = sweeping?.since ?? (activity ? Infinity : startedAt!);
    return clock.now() - since > UNSWEPT_MS ? [id] : [];
  });
  if (stuck.length === 0) return yield { found: `It is keeping up with ${counted(open.length, 'open crawl')}.` };
  yield {
    found: `It has not got through a visit to ${stuck.slice(0, 5).join(', ')} for over 10 minutes.`,
    mend: `See that the stack's EventBridge rule is enabled, and look for errors in the log group ${parts.stages.control?.logGroup}.`,
  };
}

/** A day on which the table has a file, for each of its two readers. One day's files are enough to try one, and cost little. */
async function daysWithFiles(store: Store, table: string): Promise<string[]> {
  const days = new Set<string>();
  for (const form of ['lines', 'parquet'] as const) {
    for await (const key of store.list(tablePrefix(table, form))) {
      const day = parseName(key)?.day;
      if (day === undefined) continue;
      days.add(day);
      break;
    }
  }
  return [...days];
}

export async function* views(stack: Checked): AsyncGenerator<Found> {
  const { config, ports } = stack;
  const client = openAthena();
  const all = (await listTables(client, config)).filter(({ TableType }) => TableType === 'VIRTUAL_VIEW');
  if (all.length === 0)
    return yield {
      found: `The database ${config.database} has no views.`,
      mend: `See the last events of stack ${stack.name} in CloudFormation, and deploy again.`,
    };
  const [crawled = dayOf(Date.now())] = await daysWithFiles(ports.store, 'requests');
  const failures: Found[] = [];
  const read = new Set<string>();
  await mapLimited(all, QUERIES_AT_ONCE, async ({ Name: name = '', Columns = [] }) => {
    const column = PARTITION_COLUMN.name;
    const days = await daysWithFiles(ports.store, name);
    const filters = Columns.some(({ Name }) => Name === column)
      ? (days.length > 0 ? days : [crawled]).map((day) => ` WHERE ${column} = '${day}'`)
      : [''];
    try {
      for (const filter of filters) {
        const { pages } = await queryAthena(client, config, `SELECT * FROM ${quoteName(name)}${filter} LIMIT 1`);
        for await (const rows of pages) if (rows.length > 0) read.add(name);
      }
    } catch (thrown) {
      const error = toError(thrown);
      failures.push({ found: `${name} cannot be queried. ${error.message}`, mend: viewRemedy(name, error) });
    }
  });
  const proof =
    read.size > 0
      ? `and read a row from ${read.size}.`
      : 'but none gave a row, so the reading of files is untried. Add --smoke to try it.';
  yield* failures.length > 0 ? failures : [{ found: `Athena ran a query on each of the ${all.length}, ${proof}` }];
}

export function viewRemedy(name: string, error: Error): string {
  if (/denied|not authorized|permission/i.test(`${error.name} ${error.message}`))
    return "Give your role the construct's grantQuery(). Under Lake Formation, grant it SELECT on the database too.";
  if (/bytes scanned/i.test(error.message)) return "Raise the construct's limit on the bytes that a query scans.";
  if (/stale|view/i.test(error.message))
    return `Run the saved query ${name}_create_view in the Athena console if there is one, and report this to Dragline.`;
  return 'If the message names a file, move that file out of the results. Otherwise report this to Dragline.';
}

const CHECKS = {
  Concurrency: concurrency,
  Mappings: mappings,
  'Dead letters': deadLetters,
  Secrets: secrets,
  Sweep: sweep,
  Views: views,
};

/** Looks for what would keep a deployed stack from working. It changes nothing, and a check that fails spares the rest. */
export async function* examine(stack: Checked): AsyncGenerator<Finding> {
  for (const [check, run] of Object.entries(CHECKS)) {
    try {
      for await (const found of run(stack)) yield { check, ...found };
    } catch (thrown) {
      const { name, message } = toError(thrown);
      yield {
        check,
        found: `It could not be checked. ${name}: ${message}`,
        mend: 'If access was denied, run this under a role that may read the stack.',
      };
    }
  }
}
