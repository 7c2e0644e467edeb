import { Duration, Stack } from 'aws-cdk-lib';
import {
  Alarm,
  type AlarmProps,
  AlarmStatusWidget,
  ComparisonOperator,
  Dashboard,
  GraphWidget,
  type IMetric,
  LogQueryWidget,
  MathExpression,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { Function as Lambda, IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { FAILED_CRAWL, type MetricName, METRICS } from '../../lib/runtime/aws/config.ts';

export interface MonitoringProps {
  readonly name: string;
  readonly queues: Readonly<Record<string, IQueue>>;
  readonly deadLetters: readonly IQueue[];
  readonly functions: Readonly<Record<string, Lambda>>;
  readonly topic: ITopic | undefined;
  /** Whether a spider lists destinations. Their alarm is past the free ones. */
  readonly delivers: boolean;
}

/** A slow host's backlog waits in the ledger, not in a queue, so a message this old means a stage that is far behind. */
const OLD_MESSAGE = Duration.hours(12);

function largest(label: string, metrics: readonly IMetric[]): IMetric {
  const usingMetrics = Object.fromEntries(metrics.map((metric, index) => [`m${index}`, metric]));
  return new MathExpression({ label, expression: `MAX([${Object.keys(usingMetrics).join(', ')}])`, usingMetrics });
}

/** The alarms and the dashboard. */
export class Monitoring extends Construct {
  constructor(
    scope: Construct,
    id: string,
    { name, queues, deadLetters, functions, topic, delivers }: MonitoringProps,
  ) {
    super(scope, id);
    const { stackName } = Stack.of(this);
    const own = (metricName: MetricName): IMetric =>
      new Metric({
        namespace: METRICS.namespace,
        metricName,
        dimensionsMap: { [METRICS.dimension]: name },
        statistic: 'Sum',
      });
    const alarm = (
      alarmId: string,
      alarmDescription: string,
      metric: IMetric,
      threshold: number,
      rest?: Partial<AlarmProps>,
    ): Alarm => {
      const created = new Alarm(this, alarmId, {
        alarmDescription,
        metric,
        threshold,
        evaluationPeriods: 1,
        comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
        treatMissingData: TreatMissingData.NOT_BREACHING,
        ...rest,
      });
      if (topic) created.addAlarmAction(new SnsAction(topic));
      return created;
    };
    const perQueue = (metric: (queue: IQueue, label: string) => IMetric): IMetric[] =>
      Object.entries(queues).map(([label, queue]) => metric(queue, label));
    const perFunction = (metric: (handler: IFunction, label: string) => IMetric): IMetric[] =>
      Object.entries(functions).map(([label, handler]) => metric(handler, label));
    const ages = perQueue((queue, label) => queue.metricApproximateAgeOfOldestMessage({ label }));
    const dead = largest(
      'Dead letters',
      deadLetters.map((queue) => queue.metricApproximateNumberOfMessagesVisible()),
    );
    const alarms = [
      alarm(
        'DeadLetters',
        'A message could not be handled. See the logs, mend the cause, then redrive the dead-letter queue.',
        dead,
        0,
      ),
      alarm(
        'OldMessages',
        'A stage is switched off or far behind.',
        // Ten metrics' worth of alarms are free, and a solo queue is not polled while the stack is idle.
        largest(
          'Oldest message',
          ages.filter((_, index) => !Object.keys(queues)[index]!.endsWith('-solo')),
        ),
        OLD_MESSAGE.toSeconds(),
      ),
      alarm(
        'FailedCrawls',
        `A crawl finished as failed. The dashboard's "Failed crawls" names its spider, and so does: dragline crawls --stack ${stackName}`,
        own('CrawlsFailed'),
        0,
      ),
      alarm(
        'Sweep',
        `For 15 minutes the sweep has failed, not run or made no progress, so crawls may not finish. Run: dragline doctor --stack ${stackName}`,
        own('Sweeps'),
        1,
        {
          evaluationPeriods: 3,
          comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
          treatMissingData: TreatMissingData.BREACHING,
        },
      ),
    ];
    const behind = `A destination is behind, and the stack keeps trying. The control function's log has its name and the cause.`;
    if (delivers) alarms.push(alarm('FailedDeliveries', behind, own('DeliveriesFailing'), 0));
    const graph = (title: string, left: IMetric[], right?: IMetric[]): GraphWidget =>
      new GraphWidget({ title, left, right, width: 8 });
    new Dashboard(this, 'Dashboard', {
      widgets: [
        [new AlarmStatusWidget({ title: name, alarms, width: 24, height: 2 })],
        [
          graph('Pages and items', [own('Pages'), own('Items')], [own('Bytes')]),
          graph('Errors', [own('Errors'), own('Undelivered')]),
          graph('Finished crawls', [own('CrawlsSucceeded'), own('CrawlsFailed')]),
        ],
        [
          graph(
            'Waiting messages',
            perQueue((queue, label) => queue.metricApproximateNumberOfMessagesVisible({ label })),
          ),
          graph('Oldest message, seconds', ages),
          graph(
            'Function time',
            perFunction((handler, label) => handler.metricDuration({ label })),
            perFunction((handler, label) => handler.metricThrottles({ label: `${label} throttles` })),
          ),
        ],
        [
          new LogQueryWidget({
            title: 'Failed crawls',
            logGroupNames: [functions.control!.logGroup.logGroupName],
            queryLines: [
              'fields @timestamp, spider, crawl, problems.0',
              `filter message = '${FAILED_CRAWL}'`,
              'sort @timestamp desc',
            ],
            width: 24,
          }),
        ],
      ],
    });
  }
}
