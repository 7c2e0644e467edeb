import { Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { UsageError } from '../lib/base/errors.ts';
import type { SeedBody } from '../lib/protocol/seed-body.ts';
import type { CrawlSchedule } from './props.ts';

const MAX_INPUT_LENGTH = 8192;

/** Each schedule is a rule that sends a seed, so a scheduled crawl begins as any other does. */
export function addSchedules(scope: Construct, seeds: IQueue, schedules: readonly CrawlSchedule[]): void {
  for (const [index, { schedule, spider, args, urls }] of schedules.entries()) {
    // EventBridge can deliver an event twice. The second finds the crawl of the first open, and is passed over.
    const seed: SeedBody = { spider, args, urls: urls && [...urls], overlap: false };
    const { length } = JSON.stringify(seed);
    if (length > MAX_INPUT_LENGTH) {
      throw new UsageError(
        `The schedule of ${spider} takes ${length} characters, and EventBridge allows ${MAX_INPUT_LENGTH}. Move its URLs into the spider.`,
      );
    }
    const message = RuleTargetInput.fromObject(seed);
    new Rule(scope, `Schedule${index}`, {
      description: `Starts the spider ${spider}`,
      schedule,
      targets: [new SqsQueue(seeds, { message })],
    });
  }
}
