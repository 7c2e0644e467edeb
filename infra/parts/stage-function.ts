import { type Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import type { IVpc } from 'aws-cdk-lib/aws-ec2';
import { ManagedPolicy, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  Code,
  type EventSourceMapping,
  Function as LambdaFunction,
  type ILayerVersion,
  RecursiveLoop,
  Runtime,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';

export interface StageFunctionProps {
  readonly codeFolder: string;
  readonly timeout: Duration;
  readonly memorySize: number;
  readonly architecture?: Architecture;
  readonly vpc?: IVpc;
  readonly layers?: readonly ILayerVersion[];
  readonly environment?: Readonly<Record<string, string>>;
}

/** One of the stack's functions, with a role that starts out able only to write its own log. */
export class StageFunction extends Construct {
  readonly handler: LambdaFunction;

  constructor(scope: Construct, id: string, props: StageFunctionProps) {
    super(scope, id);
    const { codeFolder, timeout, memorySize, vpc, layers, environment } = props;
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
      architecture: props.architecture ?? Architecture.ARM_64,
      // CDK asks for no bundles where it needs only the template, as for `cdk destroy` or a test.
      code: Stack.of(this).bundlingRequired ? Code.fromAsset(codeFolder) : Code.fromInline('// Not bundled.'),
      handler: 'index.handler',
      // Lambda otherwise takes a crawl for a runaway loop, and stops it some 16 links from its seed.
      recursiveLoop: RecursiveLoop.ALLOW,
      environment: {
        ...environment,
        NODE_OPTIONS: `--enable-source-maps ${environment?.NODE_OPTIONS ?? ''}`.trim(),
      },
      layers: layers && [...layers],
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
  ): EventSourceMapping {
    queue.grantConsumeMessages(this.handler);
    return this.handler.addEventSourceMapping(id, {
      eventSourceArn: queue.queueArn,
      reportBatchItemFailures: true,
      ...options,
    });
  }
}
