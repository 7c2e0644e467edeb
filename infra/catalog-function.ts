import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Aws, CustomResource, Duration, Stack, Stage } from 'aws-cdk-lib';
import { Rule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import { Construct } from 'constructs';
import { sha1 } from '../lib/base/hash.ts';
import type { Table } from '../lib/results/tables/tables.ts';
import { bundleOwn } from './bundle.ts';
import { grantCatalog } from './permissions.ts';
import { StageFunction } from './parts/stage-function.ts';

/** Sets the tables and saved queries during each deploy, when they are too many for the template to hold. */
export class CatalogFunction extends Construct {
  constructor(
    scope: Construct,
    id: string,
    { name, location, tables }: { name: string; location: string; tables: readonly Table[] },
  ) {
    super(scope, id);
    const codeFolder = join(Stage.of(this)!.outdir, 'dragline', this.node.addr);
    const entry = `import { createHandler } from './functions/catalog'; export const handler = createHandler(${JSON.stringify(tables)});`;
    const code = Stack.of(this).bundlingRequired ? bundleOwn(entry) : entry;
    mkdirSync(codeFolder, { recursive: true });
    writeFileSync(join(codeFolder, 'index.js'), code);
    const { handler } = new StageFunction(this, 'Handler', {
      codeFolder,
      timeout: Duration.minutes(15),
      memorySize: 1024,
      environment: { DATABASE: name, LOCATION: location },
    });
    grantCatalog(handler, Stack.of(this), name);
    // A resource that leaves the template is deleted at the very end of an update, after the function has run. If it
    // is a table that the function now sets, this puts it back. It also follows a rollback.
    const rule = new Rule(this, 'AfterUpdate', {
      eventPattern: {
        source: ['aws.cloudformation'],
        detailType: ['CloudFormation Stack Status Change'],
        detail: {
          'stack-id': [Aws.STACK_ID],
          'status-details': { status: ['UPDATE_COMPLETE', 'UPDATE_ROLLBACK_COMPLETE'] },
        },
      },
      targets: [new LambdaFunction(handler)],
    });
    new CustomResource(this, 'Contents', {
      serviceToken: handler.functionArn,
      properties: { location, digest: sha1(Buffer.from(code).toString()) },
    }).node.addDependency(rule);
  }
}
