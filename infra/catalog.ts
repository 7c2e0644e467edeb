import { Aws, CfnResource } from 'aws-cdk-lib';
import { CfnNamedQuery, CfnWorkGroup } from 'aws-cdk-lib/aws-athena';
import { CfnDatabase } from 'aws-cdk-lib/aws-glue';
import { Construct } from 'constructs';
import { glueTables, savedQueries } from '../lib/results/glue.ts';
import type { Table } from '../lib/results/tables.ts';

/** Where in the store Athena leaves the results of queries. No table reads from there. */
export const QUERY_RESULTS_PREFIX = 'athena/';

/** A cent's worth of scanning, and the most that is sure to deploy: CloudFormation may take only 32 bits here. */
const MAX_BYTES_A_QUERY = 2 ** 31 - 1;

export interface CatalogProps {
  /** Of both the database and the workgroup. */
  readonly name: string;
  /** The root of the store: `s3://bucket/prefix/`. */
  readonly location: string;
  readonly tables: readonly Table[];
}

/** All that Athena needs to query the results. It holds no data, so it goes with the stack. */
export class Catalog extends Construct {
  constructor(scope: Construct, id: string, { name, location, tables }: CatalogProps) {
    super(scope, id);
    const database = new CfnDatabase(this, 'Database', { catalogId: Aws.ACCOUNT_ID, databaseInput: { name } });
    for (const input of glueTables(tables, { database: name, location })) {
      const properties = { CatalogId: Aws.ACCOUNT_ID, DatabaseName: name, TableInput: input };
      new CfnResource(this, `Table-${input.Name}`, { type: 'AWS::Glue::Table', properties }).node.addDependency(
        database,
      );
    }
    const workGroup = new CfnWorkGroup(this, 'WorkGroup', {
      name,
      // Without it, a workgroup that holds saved queries cannot be deleted.
      recursiveDeleteOption: true,
      workGroupConfiguration: {
        enforceWorkGroupConfiguration: true,
        bytesScannedCutoffPerQuery: MAX_BYTES_A_QUERY,
        resultConfiguration: {
          outputLocation: location + QUERY_RESULTS_PREFIX,
          encryptionConfiguration: { encryptionOption: 'SSE_S3' },
        },
      },
    });
    for (const { name: queryName, description, sql } of savedQueries(tables)) {
      new CfnNamedQuery(this, `Query-${queryName}`, {
        name: queryName,
        description,
        queryString: sql,
        database: name,
        workGroup: workGroup.ref,
      });
    }
  }
}
