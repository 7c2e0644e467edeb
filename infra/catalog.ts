import { Aws, CfnResource } from 'aws-cdk-lib';
import { CfnNamedQuery, CfnWorkGroup } from 'aws-cdk-lib/aws-athena';
import { CfnDatabase } from 'aws-cdk-lib/aws-glue';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Construct } from 'constructs';
import { UsageError } from '../lib/base/errors.ts';
import { glueTables, savedQueries } from '../lib/results/sql/glue.ts';
import type { Table } from '../lib/results/tables/tables.ts';
import { CatalogFunction } from './catalog-function.ts';
import { QUERY_RESULTS_PREFIX } from './storage.ts';

/** A cent's worth of scanning, and the most that is sure to deploy: CloudFormation may take only 32 bits here. */
const MAX_BYTES_A_QUERY = 2 ** 31 - 1;

/** The catalog's share of a template's 500 resources and 1 MB. The rest is for the other parts, and for the user's own. */
const MAX_RESOURCES = 200;
const MAX_TEMPLATE_BYTES = 400_000;
/** CloudFormation makes all that it can at once, and Athena takes 5 calls a second to create or delete named queries. */
const QUERIES_AT_ONCE = 4;

export interface CatalogProps {
  /** Of both the database and the workgroup. */
  readonly name: string;
  /** The root of the store: `s3://bucket/prefix/`. */
  readonly location: string;
  readonly tables: readonly Table[];
  /** The bucket's key. A policy that demands it would refuse results that were encrypted in another way. */
  readonly key?: IKey;
  readonly byFunction?: boolean;
  readonly maxQueryBytes?: number | false;
}

/** All that Athena needs to query the results. It holds no data, so it goes with the stack. */
export class Catalog extends Construct {
  constructor(scope: Construct, id: string, props: CatalogProps) {
    super(scope, id);
    const { name, location, tables, key, byFunction, maxQueryBytes = MAX_BYTES_A_QUERY } = props;
    const database = new CfnDatabase(this, 'Database', { catalogId: Aws.ACCOUNT_ID, databaseInput: { name } });
    const workGroup = new CfnWorkGroup(this, 'WorkGroup', {
      name,
      // Without it, a workgroup that holds saved queries cannot be deleted.
      recursiveDeleteOption: true,
      workGroupConfiguration: {
        enforceWorkGroupConfiguration: true,
        bytesScannedCutoffPerQuery: maxQueryBytes || undefined,
        resultConfiguration: {
          outputLocation: location + QUERY_RESULTS_PREFIX,
          encryptionConfiguration: key
            ? { encryptionOption: 'SSE_KMS', kmsKey: key.keyArn }
            : { encryptionOption: 'SSE_S3' },
        },
      },
    });
    const [inputs, queries] = [glueTables(tables, { database: name, location }), savedQueries(tables)];
    const fits =
      inputs.length + queries.length <= MAX_RESOURCES &&
      // As deep as in the template, whose indentation counts.
      JSON.stringify([[[inputs, queries]]], null, 1).length <= MAX_TEMPLATE_BYTES;
    if (byFunction === false && !fits)
      throw new UsageError(`The ${tables.length} tables do not fit in a template. Remove "catalogFunction: false".`);
    if (byFunction ?? !fits) {
      new CatalogFunction(this, 'Function', props).node.addDependency(database, workGroup);
      return;
    }
    for (const input of inputs) {
      const properties = { CatalogId: Aws.ACCOUNT_ID, DatabaseName: name, TableInput: input };
      new CfnResource(this, `Table-${input.Name}`, { type: 'AWS::Glue::Table', properties }).node.addDependency(
        database,
      );
    }
    const saved: CfnNamedQuery[] = [];
    for (const { name: queryName, description, sql } of queries) {
      const query = new CfnNamedQuery(this, `Query-${queryName}`, {
        name: queryName,
        description,
        queryString: sql,
        database: name,
        workGroup: workGroup.ref,
      });
      if (saved.length >= QUERIES_AT_ONCE) query.node.addDependency(saved.at(-QUERIES_AT_ONCE)!);
      saved.push(query);
    }
  }
}
