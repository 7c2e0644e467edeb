import { setTimeout as sleep } from 'node:timers/promises';
import { GetFunctionCommand, LambdaClient } from '@aws-sdk/client-lambda';
import {
  ChangeMessageVisibilityCommand,
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  type Message,
  ReceiveMessageCommand,
  SendMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { slices } from '../../../lib/base/collections.ts';
import { CONFIG_VARIABLE } from '../../../lib/runtime/aws/config.ts';
import { readCrawl } from '../../../lib/state/crawls.ts';
import { codeFolder, type Deployment, propertiesOf } from './deploy.ts';
import { ACCOUNT, REGION, useMoto } from './moto.ts';
import { scratch, until } from './processes.ts';
import { assume } from './roles.ts';
import { type FunctionSpec, type Outcome, Sandbox } from './sandbox.ts';
import { startWiretap } from './wiretap.ts';

export interface Batch {
  /** Its name in the stack's config. */
  readonly queue: string;
  readonly messages: readonly Message[];
  readonly sandbox: Sandbox;
}

export interface LambdaOptions {
  /** In place of the mapping's maximum concurrency, by queue. */
  readonly workers?: Record<string, number>;
  /** The longest batching window. Defaults to 1 s. */
  readonly windowMs?: number;
  /** The time between sweeps while stages are at work. Defaults to the schedule's minute. Idle, there is no wait. */
  readonly sweepMs?: number;
  /** Changes to the functions' config. The grace is cut to 1 s unless this says otherwise. */
  readonly config?: object;
  /** Skips no wait: visibility timeouts, the grace, the window and the schedule are all as deployed. */
  readonly realTime?: boolean;
  /** Wraps each invocation, to inject faults. */
  readonly around?: (batch: Batch, invoke: () => Promise<Outcome>) => Promise<Outcome>;
}

const IDLE_MS = 700;

export type Lambda = Awaited<ReturnType<typeof startLambda>>;

/** Does the Lambda service's part: polls as each mapping says, runs the bundles under their roles, and keeps the schedule. */
export async function startLambda(deployment: Deployment, options: LambdaOptions = {}) {
  const {
    workers = {},
    windowMs = options.realTime ? Infinity : 1000,
    sweepMs = 60_000,
    around = (_, invoke) => invoke(),
  } = options;
  const { assembly, refs, config, ports } = deployment;
  const tap = await startWiretap(await useMoto());
  const sandboxes: Sandbox[] = [];
  tap.listeners.push(({ action, path, appId }) => {
    const sandbox = sandboxes[Number(appId)];
    if (sandbox?.killAfter?.(action, path)) sandbox.kill();
  });
  const logs: string[] = [];
  /** Handlers that threw, and faults of this harness. */
  const errors: string[] = [];
  let [isStopping, busy, idleSince] = [false, 0, Date.now()];

  async function loadFunction(id: string) {
    const { Configuration: deployed } = await new LambdaClient().send(
      new GetFunctionCommand({ FunctionName: refs[id] }),
    );
    const keys = await assume(deployed!.Role!);
    const variables = deployed!.Environment!.Variables!;
    const spec: FunctionSpec = {
      arn: deployed!.FunctionArn!,
      folder: codeFolder(assembly, id),
      timeoutMs: deployed!.Timeout! * 1000,
      env: {
        ...variables,
        [CONFIG_VARIABLE]: JSON.stringify({
          ...JSON.parse(variables[CONFIG_VARIABLE]!),
          ...(!options.realTime && { graceMs: 1000 }),
          ...options.config,
        }),
        AWS_EXECUTION_ENV: `AWS_Lambda_${deployed!.Runtime}`,
        _HANDLER: deployed!.Handler!,
        AWS_LAMBDA_FUNCTION_MEMORY_SIZE: String(deployed!.MemorySize),
        AWS_LAMBDA_FUNCTION_NAME: deployed!.FunctionName!,
        AWS_LAMBDA_FUNCTION_VERSION: '$LATEST',
        AWS_LAMBDA_LOG_GROUP_NAME: id,
        AWS_LAMBDA_LOG_STREAM_NAME: id,
        AWS_REGION: REGION,
        AWS_ENDPOINT_URL: tap.url,
        AWS_EC2_METADATA_DISABLED: 'true',
        ...keys,
      },
    };
    const credentials = {
      accessKeyId: keys.AWS_ACCESS_KEY_ID,
      secretAccessKey: keys.AWS_SECRET_ACCESS_KEY,
      sessionToken: keys.AWS_SESSION_TOKEN,
    };
    // Lambda polls under the function's own role too.
    const sqs = new SQSClient({ endpoint: tap.url, useQueueUrlAsEndpoint: false, credentials });
    const newSandbox = () => {
      // The SDK puts this in each call's user agent, by which the wiretap tells the processes apart.
      const env = { ...spec.env, AWS_SDK_UA_APP_ID: String(sandboxes.length), TMPDIR: scratch('function') };
      sandboxes.push(new Sandbox({ ...spec, env }, (line) => logs.push(line)));
      return sandboxes.at(-1)!;
    };
    return { sqs, newSandbox, credentials };
  }

  const functions = new Map<string, Awaited<ReturnType<typeof loadFunction>>>();
  for (const [id, { Type }] of Object.entries(assembly.resources)) {
    if (Type === 'AWS::Lambda::Function') functions.set(id, await loadFunction(id));
  }
  const mappings = propertiesOf(assembly, 'AWS::Lambda::EventSourceMapping').map((mapping) => {
    const url = refs[mapping.EventSourceArn['Fn::GetAtt'][0]]!;
    const [queue] = Object.entries(config.queues).find(([, known]) => known === url)!;
    return { ...mapping, ...functions.get(mapping.FunctionName.Ref), url, queue };
  });
  const admin = new SQSClient({ useQueueUrlAsEndpoint: false });

  async function gather({ sqs, url, BatchSize = 10, MaximumBatchingWindowInSeconds = 0 }: any): Promise<Message[]> {
    const messages: Message[] = [];
    let closesAt = Infinity;
    do {
      const { Messages = [] } = await (sqs as SQSClient).send(
        new ReceiveMessageCommand({
          QueueUrl: url,
          MaxNumberOfMessages: Math.min(10, BatchSize - messages.length),
          WaitTimeSeconds: messages.length > 0 ? 1 : 20,
          MessageSystemAttributeNames: ['All'],
        }),
      );
      if (messages.length === 0 && Messages.length > 0) {
        busy++;
        closesAt = Date.now() + Math.min(windowMs, MaximumBatchingWindowInSeconds * 1000);
      }
      messages.push(...Messages);
    } while (!isStopping && messages.length < BatchSize && Date.now() < closesAt);
    return messages;
  }

  async function poll(mapping: any) {
    const { sqs, url: QueueUrl, queue, FunctionResponseTypes = [] } = mapping;
    const sandbox: Sandbox = mapping.newSandbox();
    const eventSourceARN = `arn:aws:sqs:${REGION}:${ACCOUNT}:${QueueUrl.split('/').at(-1)}`;
    while (!isStopping) {
      const messages = await gather(mapping);
      if (messages.length === 0) continue;
      const Records = messages.map(({ MessageId, ReceiptHandle, Body, Attributes }) => ({
        messageId: MessageId,
        receiptHandle: ReceiptHandle,
        body: Body,
        attributes: Attributes,
        eventSourceARN,
      }));
      const { response, error } = isStopping
        ? ({} as Outcome)
        : await around({ queue, messages, sandbox }, () => sandbox.invoke({ Records }));
      if (error) errors.push(error);
      const reported = FunctionResponseTypes.includes('ReportBatchItemFailures') ? response?.batchItemFailures : [];
      const failed = messages.filter(
        ({ MessageId }) => !response || reported!.some(({ itemIdentifier }) => itemIdentifier === MessageId),
      );
      for (const done of slices(
        messages.filter((message) => !failed.includes(message)),
        10,
      )) {
        const Entries = done.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
        await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
      }
      // This skips the wait for the visibility timeout. A short timeout instead would expire early on a slow machine.
      for (const { ReceiptHandle } of options.realTime ? [] : failed) {
        await admin.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }));
      }
      busy--;
      idleSince = Date.now();
    }
  }

  async function keepSchedule() {
    const sandbox: Sandbox = mappings.find(({ queue }) => queue === 'seeds').newSandbox();
    const [{ Input }] = propertiesOf(assembly, 'AWS::Events::Rule').find((rule) => rule.ScheduleExpression).Targets;
    for (let sweptAt = Date.now(); !isStopping; await sleep(100)) {
      const isIdle = !options.realTime && busy === 0 && Date.now() - Math.max(idleSince, sweptAt) > IDLE_MS;
      if (!isIdle && Date.now() - sweptAt < sweepMs) continue;
      // Only a rule whose target is the seeds queue has an input of its own.
      if (Input) await admin.send(new SendMessageCommand({ QueueUrl: config.queues.seeds, MessageBody: Input }));
      else {
        const { error } = await sandbox.invoke({ source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} });
        if (error) errors.push(error);
      }
      sweptAt = Date.now();
    }
  }

  const loops = mappings
    .flatMap((mapping) =>
      Array.from({ length: workers[mapping.queue] ?? mapping.ScalingConfig.MaximumConcurrency }, () => poll(mapping)),
    )
    .concat(keepSchedule())
    .map((loop) => loop.catch((error) => errors.push(error.stack)));

  /** Waits for a condition, but gives up at once on what would keep it from ever holding. */
  async function waitFor<T>(what: string, look: () => T | Promise<T>) {
    try {
      return await until(what, () => {
        if (errors.length + tap.denied.length > 0) throw new Error([...errors, ...tap.denied].slice(0, 5).join('\n'));
        return look();
      });
    } catch (error: any) {
      throw new Error(`${error.message}\nThe functions' last lines:\n${logs.slice(-8).join('\n')}`);
    }
  }

  const deadLetterUrls = new Set<string>(
    propertiesOf(assembly, 'AWS::SQS::Queue').flatMap(
      (queue) => refs[queue?.RedrivePolicy?.deadLetterTargetArn['Fn::GetAtt'][0]] ?? [],
    ),
  );

  async function countMessages(urls: Iterable<string>): Promise<number> {
    let count = 0;
    for (const QueueUrl of urls) {
      const { Attributes } = await admin.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
      for (const [name, value] of Object.entries(Attributes!))
        if (name.startsWith('Approximate')) count += Number(value);
    }
    return count;
  }

  return {
    deadLetterUrls,
    tap,
    logs,
    waitFor,
    /** The keys of the role of a queue's function. */
    credentialsOf: (name: string) => mappings.find(({ queue }) => queue === name).credentials,

    /** The crawl, once its finish has been announced. */
    finished: (id: string) =>
      waitFor(`crawl ${id} to finish`, async () => {
        const crawl = await readCrawl(ports.ledger, id);
        return crawl?.notified ? crawl : undefined;
      }),

    /** The number of batches in hand. */
    busy: () => busy,

    deadLetters: () => countMessages(deadLetterUrls),

    /** Whether no message is anywhere. A batch that ran while the queues were counted could have slipped one past. */
    async isIdle() {
      const since = idleSince;
      return (await countMessages(Object.values(config.queues))) === 0 && busy === 0 && idleSince === since;
    },

    async stop() {
      isStopping = true;
      const ended = Promise.all(loops);
      do await (await fetch(`${await useMoto()}/end-polls`)).text();
      while (!(await Promise.race([ended, sleep(200)])));
      for (const sandbox of sandboxes) sandbox.kill();
      tap.close();
    },
  };
}
