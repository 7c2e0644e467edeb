import { type Duration, RemovalPolicy } from 'aws-cdk-lib';
import type { IVpc } from 'aws-cdk-lib/aws-ec2';
import { ManagedPolicy, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, Function as LambdaFunction, RecursiveLoop, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { CONFIG_VARIABLE } from '../lib/aws/config.ts';

export interface StageFunctionProps {
  readonly codeFolder: string;
  readonly timeout: Duration;
  readonly memorySize: number;
  /** The stack's config, as JSON. */
  readonly config: string;
  readonly vpc: IVpc | undefined;
}

/** One of the four functions, with a role that starts out able only to write its own log. */
export class StageFunction extends Construct {
  readonly handler: LambdaFunction;

  constructor(scope: Construct, id: string, { codeFolder, timeout, memorySize, config, vpc }: StageFunctionProps) {
    super(scope, id);
    const logGroup = new LogGroup(this, 'Logs', {
      retention: RetentionDays.TWO_WEEKS,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const role = new Role(this, 'Role', {
      assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
      managedPolicies: vpc && [ManagedPolicy.fromAwsManagedPolicyName('service-role/AWSLambdaVPCAccessExecutionRole')],
    });
    logGroup.grantWrite(role);
    this.handler = new LambdaFunction(this, 'Function', {
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code: Code.fromAsset(codeFolder),
      handler: 'index.handler',
      // Lambda otherwise takes a crawl for a runaway loop, and stops it some 16 links from its seed.
      recursiveLoop: RecursiveLoop.ALLOW,
      environment: { [CONFIG_VARIABLE]: config, NODE_OPTIONS: '--enable-source-maps' },
      timeout,
      memorySize,
      role,
      logGroup,
      vpc,
    });
  }

  /** The cap is on the mapping: reserved concurrency would throttle messages into the dead-letter queue. */
  consume(
    id: string,
    queue: IQueue,
    options: { batchSize: number; maxConcurrency: number; maxBatchingWindow?: Duration },
  ): void {
    this.handler.addEventSourceMapping(id, {
      eventSourceArn: queue.queueArn,
      reportBatchItemFailures: true,
      ...options,
    });
    queue.grantConsumeMessages(this.handler);
  }
}
