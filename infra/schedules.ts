import { NestedStack } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { groupBy, slices } from '../lib/base/collections.ts';
import { UsageError } from '../lib/base/errors.ts';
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

function inMessages(starts: readonly Start[]): Start[][] {
  const messages: Start[][] = [];
  let room = 0;
  for (const start of starts) {
    const size = JSON.stringify(start).length + 1;
    if (size > room) {
      messages.push([]);
      room = MAX_INPUT_LENGTH - startsMessage([]).length;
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
  const byTime = groupBy(schedules, (each) => `${each.schedule.expressionString} ${zoneOf(each)}`);
  const resources = [...byTime.values()].flatMap((group) =>
    inMessages(group.flatMap((each) => startsOf(each, all))).map((starts) => ({ first: group[0]!, starts })),
  );
  if (resources.length > MAX_SCHEDULES) {
    throw new UsageError(
      `The schedules need ${resources.length} resources, and a stack has room for ${MAX_SCHEDULES}. Give one schedule many "spiders" and a "spread".`,
    );
  }
  const parent = new Construct(scope, 'Schedules');
  const role = new Role(parent, 'Role', { assumedBy: new ServicePrincipal('scheduler.amazonaws.com') });
  const grant = seeds.grant(role, 'sqs:SendMessage');
  for (const [part, some] of slices(resources, SCHEDULES_A_TEMPLATE).entries()) {
    const holder = part === 0 ? parent : new NestedStack(parent, `Part${part}`);
    for (const [index, { first, starts }] of some.entries()) {
      const others = starts.length > 1 ? ` and ${starts.length - 1} more` : '';
      grant.applyBefore(
        new CfnSchedule(holder, `Schedule${index}`, {
          description: `Starts the spider ${starts[0]![1].spider}${others}`,
          scheduleExpression: first.schedule.expressionString,
          scheduleExpressionTimezone: zoneOf(first),
          flexibleTimeWindow: { mode: 'OFF' },
          target: { arn: seeds.queueArn, roleArn: role.roleArn, input: startsMessage(starts) },
        }),
      );
    }
  }
}
