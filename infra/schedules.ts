import { Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import type { CrawlSchedule } from './props.ts';

/** Each schedule is a rule that sends a seed, so a scheduled crawl begins as any other does. */
export function addSchedules(scope: Construct, seeds: IQueue, schedules: readonly CrawlSchedule[]): void {
  for (const [index, { schedule, spider, args, urls }] of schedules.entries()) {
    // EventBridge can deliver an event twice. The second finds the crawl of the first open, and is passed over.
    const message = RuleTargetInput.fromObject({ spider, args, urls, overlap: false });
    new Rule(scope, `Schedule${index}`, {
      description: `Starts the spider ${spider}`,
      schedule,
      targets: [new SqsQueue(seeds, { message })],
    });
  }
}
