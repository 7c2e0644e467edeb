import type { DuckDBConnection } from '@duckdb/node-api';
import { UsageError } from '../../base/errors.ts';
import { quoteText } from './dialects.ts';

/** Other table functions read files, run SQL from a text or change the database, even in a SELECT. */
const TABLE_FUNCTIONS = ['unnest', 'range', 'generate_series', 'json_each', 'json_tree'];
const READING_NODES = ['SELECT_NODE', 'SET_OPERATION_NODE', 'RECURSIVE_CTE_NODE', 'CTE_NODE'];

interface SyntaxNode {
  readonly type?: unknown;
  readonly function?: { readonly function_name?: string };
}

const notSelect = (): UsageError => new UsageError('Only one SELECT over the results is allowed here.');

function checkNode(node: SyntaxNode | null): void {
  const type = typeof node?.type === 'string' ? node.type : '';
  if (type.endsWith('_NODE') && !READING_NODES.includes(type)) throw notSelect();
  const name = node?.function?.function_name ?? '';
  if (type === 'TABLE_FUNCTION' && !TABLE_FUNCTIONS.includes(name.toLowerCase()))
    throw new UsageError(`Only the results can be read here, so ${name}() is not allowed.`);
}

/**
 * Lets the database open only these files. DuckDB would also let a statement write to them, so this throws unless `sql`
 * is one that only reads.
 */
export async function confine(connection: DuckDBConnection, paths: readonly string[], sql: string): Promise<void> {
  await connection.run(`
    SET allowed_paths = [${paths.map(quoteText).join(', ')}];
    SET enable_external_access = false;
    SET lock_configuration = true;`);
  const [[json] = []] = (await connection.runAndReadAll('SELECT json_serialize_sql(?::varchar)', [sql])).getRows();
  const tree = JSON.parse(json as string, (_, node: SyntaxNode | null) => (checkNode(node), node)) as {
    statements?: unknown[];
    error_type?: string;
    error_message?: string;
  };
  if (tree.error_type === 'parser') throw new UsageError(`Parser Error: ${tree.error_message}`);
  if (tree.statements?.length !== 1) throw notSelect();
}
