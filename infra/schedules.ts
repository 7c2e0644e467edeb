import { NestedStack } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { groupBy } from '../lib/base/collections.ts';
import { UsageError } from '../lib/base/errors.ts';
import { sha1 } from '../lib/base/hash.ts';
import { type Start, startsMessage } from '../lib/runtime/aws/lambda/starts.ts';
import type { CrawlSchedule } from './props.ts';

/** The most that one start may take, as it always has been. Starts share a message up to this size too. */
const MAX_INPUT_LENGTH = 8192;
/** With inputs of the largest size, this many fill half of a template's 1 MB. */
const SCHEDULES_A_TEMPLATE = 50;
/** CloudFormation deploys at most 2,500 resources at a time, nested ones included. */
const MAX_SCHEDULES = 2000;

/** The spiders that a schedule starts. `all` are the project's own. */
export function spidersOf({ spider, spiders }: CrawlSchedule, all: readonly string[]): readonly string[] {
  if ((spider === undefined) === (spiders === undefined) || spiders?.length === 0)
    throw new UsageError('A schedule needs either "spider", or "spiders" with at least one name.');
  return spiders === 'all' ? all : (spiders ?? [spider!]);
}

function startsOf(schedule: CrawlSchedule, all: readonly string[]): Start[] {
  const { args, urls, spread } = schedule;
  return spidersOf(schedule, all).map((spider, index, { length }) => {
    const seed = { spider, args, urls: urls && [...urls] };
    const size = JSON.stringify(seed).length;
    if (size > MAX_INPUT_LENGTH) {
      throw new UsageError(
        `The schedule of ${spider} takes ${size} characters, and EventBridge allows ${MAX_INPUT_LENGTH}. Move its URLs into the spider.`,
      );
    }
    return [Math.floor(((spread?.toMilliseconds() ?? 0) / 1000 / length) * index), seed];
  });
}

function inMessages(starts: readonly Start[], every: number | undefined): Start[][] {
  const messages: Start[][] = [];
  let room = 0;
  for (const start of starts) {
    const size = JSON.stringify(start).length + 1;
    if (size > room) {
      messages.push([]);
      room = MAX_INPUT_LENGTH - startsMessage([], { every }).length;
    }
    messages.at(-1)!.push(start);
    room -= size;
  }
  return messages;
}

/** IANA's own spelling of the zone's name, which is the only one that EventBridge takes. */
function zoneOf({ timeZone = 'UTC' }: CrawlSchedule): string {
  try {
    const known = new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
    if (/^[+-]/.test(known)) throw new RangeError('An offset is no zone.');
    return known.toLowerCase() === timeZone.toLowerCase() ? known : timeZone;
  } catch (cause) {
    throw new UsageError(`A schedule has the unknown timeZone "${timeZone}". Use a name such as Europe/Paris.`, {
      cause,
    });
  }
}

const MINUTES = { minute: 1, hour: 60, day: 1440 };
const gcd = (a: number, b: number): number => (b === 0 ? a : gcd(b, a % b));

/**
 * EventBridge starts a rate at once whenever it is made or changed, and takes no start date that is past. So a rate
 * becomes a cron expression in UTC. If its period does not fit the clock, that fires more often and `every` picks.
 */
function timesOf(schedule: CrawlSchedule): { expression: string; zone: string; every?: number } {
  const [expression, zone] = [schedule.schedule.expressionString, zoneOf(schedule)];
  const [, count, unit] = /^rate\(\s*([1-9]\d*)\s+(minute|hour|day)s?\s*\)$/.exec(expression) ?? [];
  if (!unit) return { expression, zone };
  const period = Number(count) * MINUTES[unit as keyof typeof MINUTES];
  const step = gcd(period, period % MINUTES.hour === 0 ? MINUTES.day : MINUTES.hour);
  const time = step === MINUTES.day ? '0 0' : step < MINUTES.hour ? `0/${step} *` : `0 0/${step / MINUTES.hour}`;
  return { expression: `cron(${time} * * ? *)`, zone: 'UTC', every: period === step ? undefined : period };
}

/**
 * Shares resources among templates by their digests, so that one more moves no other unless it fills its template. Then
 * about half of that one's go to a new one. The first is the stack's own.
 */
function inTemplates<T extends { digest: string }>(
  resources: readonly T[],
  name = '',
  bit = 0,
): [string, readonly T[]][] {
  if (resources.length <= SCHEDULES_A_TEMPLATE) return resources.length > 0 ? [[name, resources]] : [];
  const moves = ({ digest }: T): boolean => (BigInt(`0x${digest}`) >> BigInt(bit)) % 2n === 1n;
  const staying = resources.filter((each) => !moves(each));
  return [
    ...inTemplates(staying, name, bit + 1),
    ...inTemplates(resources.filter(moves), `${name}Half${bit}`, bit + 1),
  ];
}

/**
 * EventBridge Scheduler sends the starts that share a time to the seeds queue in one message. It does so under one role,
 * where each EventBridge rule would add a statement to the queue's policy, which may have only 20.
 */
export function addSchedules(
  scope: Construct,
  seeds: IQueue,
  schedules: readonly CrawlSchedule[],
  all: readonly string[],
): void {
  if (schedules.length === 0) return;
  const byTime = groupBy(schedules, (each) => JSON.stringify(timesOf(each)));
  const resources = [...byTime].flatMap(([key, group]) => {
    const times = timesOf(group[0]!);
    const messages = inMessages(
      group.flatMap((each) => startsOf(each, all)),
      times.every,
    );
    return messages.map((starts, index) => ({ ...times, starts, digest: sha1(`${key} ${index}`) }));
  });
  if (resources.length > MAX_SCHEDULES) {
    throw new UsageError(
      `The schedules need ${resources.length} resources, and a stack has room for ${MAX_SCHEDULES}. Give one schedule many "spiders" and a "spread".`,
    );
  }
  const parent = new Construct(scope, 'Schedules');
  const role = new Role(parent, 'Role', { assumedBy: new ServicePrincipal('scheduler.amazonaws.com') });
  const grant = seeds.grant(role, 'sqs:SendMessage');
  for (const [part, some] of inTemplates(resources)) {
    const holder = part === '' ? parent : new NestedStack(parent, `Part${part}`);
    for (const { expression, zone, every, starts, digest } of some) {
      const others = starts.length > 1 ? ` and ${starts.length - 1} more` : '';
      grant.applyBefore(
        // While a deploy replaces one, both may fire. They send the same seeds, which start nothing twice.
        new CfnSchedule(holder, `Schedule${digest.slice(0, 12)}`, {
          description: `Starts the spider ${starts[0]![1].spider}${others}`,
          scheduleExpression: expression,
          scheduleExpressionTimezone: zone,
          flexibleTimeWindow: { mode: 'OFF' },
          target: { arn: seeds.queueArn, roleArn: role.roleArn, input: startsMessage(starts, { every }) },
        }),
      );
    }
  }
}
