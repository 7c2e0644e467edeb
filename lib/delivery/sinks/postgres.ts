import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import copyStreams from 'pg-copy-streams';
import { sha1 } from '../../base/hash.ts';
import { withoutPassword } from '../../model/destinations.ts';
import type { Table } from '../../results/tables/tables.ts';
import type { Step } from '../feed/difference.ts';
import type { Sending, Sink } from './sink.ts';
import { copyLines, type PostgresColumn, postgresColumns, quoted } from './postgres-columns.ts';

// A run's changes are copied to a staging table for each table, and one transaction then merges them all. The database
// has its own record of each run, written with the rows, so a repeat is not staged twice, and a database that was
// restored or emptied shows that it lacks the last run.

const RECORDS = 'dragline_deliveries';
const OURS = 'Kept by Dragline';
const ID = 'dragline_id, dragline_spider';
const OWN_COLUMNS = ['dragline_id text COLLATE "C"', 'dragline_spider text COLLATE "C"'];
/** Makers of tables take turns under this advisory lock, as two spiders may share one. */
const MAKING = 'SELECT pg_advisory_xact_lock(1685217639)';

/** Their files are read and unzipped meanwhile, on other threads. */
const STEPS_AHEAD = 4;
/** Of another sender's rows, to remove. It is what would hold a crawl by default. */
const TOO_MANY = { rows: 10, share: 1 / 3 };

interface RunRecord {
  /** The last run that was merged, its sender, and each table's file then, which a DROP or a TRUNCATE changes. */
  readonly taken?: string;
  readonly sender?: string;
  readonly files?: Readonly<Record<string, string>>;
  /** The run in hand, and how many of its steps are staged. */
  readonly staging?: string;
  readonly steps?: number;
}

/** The driver's words for a missing password depend on the server's method, and name no remedy. */
function explainLogin(error: Error): never {
  if (!/empty password|password must be a/.test(error.message)) throw error;
  throw new Error("It needs a password. A URL's is never stored, so give it again with --to, or set PGPASSWORD.");
}

export class PostgresSink implements Sink {
  readonly place: string;
  readonly #client: pg.Client;
  readonly #stream: string;
  readonly #hasNoDeadline: boolean;
  #connected: Promise<unknown> | undefined;
  #record: RunRecord = {};

  /** `stream` tells this spider's rows, and what it follows of them, from others in the database. */
  constructor(url: URL, stream: string, hasNoDeadline: boolean) {
    [this.place, this.#stream, this.#hasNoDeadline] = [withoutPassword(url), stream, hasNoDeadline];
    this.#client = new pg.Client({
      connectionString: url.href,
      fallback_application_name: 'dragline',
      connectionTimeoutMillis: 15_000,
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
    });
    // The query in hand fails with it too.
    this.#client.on('error', () => {});
  }

  async #query<R extends pg.QueryResultRow>(text: string, ...values: unknown[]): Promise<R[]> {
    return (await this.#client.query<R>(text, values)).rows;
  }

  #staging({ name }: Table): string {
    return `dragline_staging_${sha1(this.#stream, name).slice(0, 16)}`;
  }

  /** Runs `act` and saves the record that it gives in one transaction. After an error, closing rolls it back. */
  async #step(act: () => Promise<RunRecord>): Promise<void> {
    await this.#query('BEGIN');
    const [same] = await this.#query(
      `SELECT FROM ${RECORDS} WHERE stream = $1 AND state = $2 FOR UPDATE`,
      this.#stream,
      this.#record,
    );
    if (!same) throw new Error('Another folder, stack or destination is delivering this spider to the same database.');
    const record = await act();
    await this.#query(`UPDATE ${RECORDS} SET state = $2 WHERE stream = $1`, this.#stream, record);
    await this.#query('COMMIT');
    this.#record = record;
  }

  /** Undefined if there is no such table. */
  async #fileOf(table: string): Promise<string | undefined> {
    const sql = 'SELECT coalesce(pg_relation_filenode(id), id)::text AS file FROM to_regclass($1) AS id';
    return (await this.#query<{ file: string | null }>(sql, quoted(table)))[0]!.file ?? undefined;
  }

  #columnsOf({ name }: Table) {
    return this.#query<{ name: string; type: string; note: string | null; isSecured: boolean }>(
      `SELECT attname AS name, format_type(atttypid, atttypmod) AS type, obj_description(attrelid, 'pg_class') AS note,
       row_security_active(attrelid) AS "isSecured" FROM pg_attribute WHERE attrelid = to_regclass($1) AND NOT attisdropped`,
      quoted(name),
    );
  }

  /** Gives a table that exists the columns that it lacks. In one of ours, a column follows its field to a wider type. */
  async #extend(table: Table): Promise<void> {
    const name = quoted(table.name);
    const found = await this.#columnsOf(table);
    if (found.length === 0) return;
    const types = new Map(found.map((column) => [column.name, column.type]));
    const changes = postgresColumns(table).flatMap(({ name: column, type }) => {
      const old = types.get(column);
      if (old === undefined) return [`ADD ${quoted(column)} ${type}`];
      const isWider = type.startsWith('text')
        ? /^(?:bigint|boolean|double|date|timestamp|jsonb)/.test(old)
        : type.startsWith('double') && old.startsWith('bigint');
      const canWiden = isWider && found[0]!.note === OURS && old.endsWith(']') === type.endsWith(']');
      return canWiden ? [`ALTER ${quoted(column)} TYPE ${type} USING ${quoted(column)}::${type}`] : [];
    });
    if (!types.has('dragline_id')) changes.push(...OWN_COLUMNS.map((column) => `ADD ${column}`), `ADD UNIQUE (${ID})`);
    if (changes.length > 0) await this.#query(`ALTER TABLE ${name} ${changes.join(', ')}`);
  }

  async send(sending: Sending): Promise<'done' | 'lost' | 'later'> {
    const { run, taken, tables } = sending;
    await (this.#connected ??= this.#client.connect().catch(explainLogin));
    // A lock that is never let go, or a client that vanished in a transaction, must not hold deliveries up for ever.
    await this.#client.query(
      `SET lock_timeout = '60s'; SET idle_in_transaction_session_timeout = '120s'; BEGIN; ${MAKING}`,
    );
    await this.#query(`CREATE TABLE IF NOT EXISTS ${RECORDS} (stream text PRIMARY KEY, state jsonb NOT NULL)`);
    for (const table of tables) await this.#extend(table);
    await this.#query('COMMIT');
    const [{ state }] = (await this.#query(
      `INSERT INTO ${RECORDS} VALUES ($1, '{}') ON CONFLICT (stream) DO UPDATE SET stream = $1 RETURNING state`,
      this.#stream,
    )) as [{ state: RunRecord }];
    this.#record = state;
    let isWhole = true;
    for (const [table, file] of Object.entries(state.files ?? {})) isWhole &&= (await this.#fileOf(table)) === file;
    if (state.taken === run.token) return isWhole ? 'done' : 'lost';
    if (taken && !(isWhole && state.taken === taken.token)) return 'lost';
    const staging = sha1(run.token, JSON.stringify(tables));
    let isStaged = state.staging === staging;
    for (const table of tables) isStaged &&= (await this.#fileOf(this.#staging(table))) !== undefined;
    if (!isStaged)
      await this.#step(async () => {
        for (const table of tables) {
          const columns = [
            ...postgresColumns(table).map(({ name, type }) => `${quoted(name)} ${type}`),
            ...OWN_COLUMNS,
          ];
          await this.#query(`DROP TABLE IF EXISTS ${this.#staging(table)}`);
          await this.#query(`CREATE TABLE ${this.#staging(table)} (${columns.join(', ')})`);
        }
        return { ...state, staging, steps: 0 };
      });
    const steps = await sending.stepsFrom(taken);
    // With no invocation to outlast and no rows to merge with, the last transaction can copy straight to the tables.
    let isDirect = this.#hasNoDeadline && !taken && this.#record.steps === 0;
    for (const table of tables) isDirect &&= await this.#isBare(table, sending.spider);
    while (!isDirect && this.#record.steps! < steps.length) {
      await this.#step(async () => {
        const left = steps.slice(this.#record.steps);
        const count = await this.#copy(this.#staging(left[0]!.table), left, sending);
        return { ...this.#record, steps: this.#record.steps! + count };
      });
      if (sending.isOutOfTime()) return 'later';
    }
    await this.#step(() => this.#end(sending, isDirect ? steps : undefined));
    return 'done';
  }

  /** Whether a table has none of the spider's rows, and would take from COPY just what it would from a merge. */
  async #isBare(table: Table, spider: string): Promise<boolean> {
    const found = await this.#columnsOf(table);
    if (found.length === 0) return true;
    const fits = ({ name, type }: PostgresColumn): boolean =>
      found.some((column) => column.name === name && column.type === type && !column.isSecured);
    const sql = `SELECT FROM ${quoted(table.name)} WHERE dragline_spider = $1 LIMIT 1`;
    return postgresColumns(table).every(fits) && (await this.#query(sql, spider)).length === 0;
  }

  /** Copies the first table's steps while there is time, and gives their number. The server takes in one as the next is read. */
  async #copy(to: string, steps: readonly Step[], sending: Sending): Promise<number> {
    const { table } = steps[0]!;
    const linesOf = copyLines(table, sending.spider);
    let count = 0;
    async function* texts(): AsyncGenerator<Buffer> {
      const ahead: Promise<Buffer>[] = [];
      do {
        for (const step of steps.slice(count + ahead.length, count + STEPS_AHEAD))
          if (step.table === table) ahead[ahead.push(step.read().then(linesOf)) - 1]!.catch(() => {});
        yield await ahead.shift()!;
      } while (steps[++count]?.table === table && !sending.isOutOfTime());
    }
    const columns = postgresColumns(table).map(({ name }) => quoted(name));
    await pipeline(texts(), this.#client.query(copyStreams.from(`COPY ${to} (${columns.join()}, ${ID}) FROM STDIN`)));
    return count;
  }

  async #merge(table: Table, { spider, sender, taken }: Sending): Promise<void> {
    const [name, staging] = [quoted(table.name), this.#staging(table)];
    const columns = postgresColumns(table).map((column) => ({ ...column, name: quoted(column.name) }));
    const each = (text: (column: { name: string; type: string }) => string): string => columns.map(text).join(', ');
    await this.#query(`ANALYZE ${staging} (${ID})`);
    const staged = `SELECT FROM ${staging} s WHERE s.dragline_id = t.dragline_id`;
    // A run that holds every row removes whatever else the spider once put there.
    const isGone = taken ? `EXISTS (${staged} AND s.dragline_spider IS NULL)` : `NOT EXISTS (${staged})`;
    const { rowCount } = await this.#client.query(`DELETE FROM ${name} t WHERE t.dragline_spider = $1 AND ${isGone}`, [
      spider,
    ]);
    if (rowCount && (this.#record.sender ?? sender) !== sender) await this.#assertFew(rowCount, table, spider);
    await this.#query(
      `INSERT INTO ${name} AS t (${each((c) => c.name)}, ${ID}) SELECT * FROM ${staging} WHERE dragline_spider IS NOT NULL
       ON CONFLICT (${ID}) DO UPDATE SET ${each((c) => `${c.name} = excluded.${c.name}`)}
       WHERE ROW(${each((c) => `t.${c.name}`)})::text <> ROW(${each((c) => `excluded.${c.name}`)})::text`,
    );
    await this.#query(`DROP TABLE ${staging}`);
  }

  /** No guard has compared this sender's rows with another's. It may be a trial, or a crawl of another site. */
  async #assertFew(removed: number, { name }: Table, spider: string): Promise<void> {
    const rows = `FROM ${quoted(name)} WHERE dragline_spider = ${pg.escapeLiteral(spider)}`;
    const all = removed + Number((await this.#query<{ count: string }>(`SELECT count(*) ${rows}`))[0]!.count);
    if (removed < TOO_MANY.rows || removed <= TOO_MANY.share * all) return;
    throw new Error(
      `It would remove ${removed} of the ${all} rows that another folder or stack put in ${name}. To replace them, run this SQL and deliver again: DELETE ${rows}`,
    );
  }

  /** The staged rows of a table that is new become that table, and are not written twice. */
  async #make(table: Table): Promise<void> {
    const name = quoted(table.name);
    await this.#client.query(
      `ALTER TABLE ${this.#staging(table)} RENAME TO ${name}; ALTER TABLE ${name} ADD PRIMARY KEY (${ID});
       COMMENT ON TABLE ${name} IS '${OURS}'`,
    );
  }

  async #end(sending: Sending, direct: readonly Step[] = []): Promise<RunRecord> {
    const files = new Map<string, string>();
    for (const { name } of sending.tables) if (!(await this.#fileOf(name))) await this.#query(MAKING);
    for (const table of sending.tables) {
      if (await this.#fileOf(table.name)) {
        // Another spider may have made it since this run began.
        await this.#extend(table);
        await this.#merge(table, sending);
      } else await this.#make(table);
      const own = direct.filter((step) => step.table.name === table.name);
      if (own.length > 0) await this.#copy(quoted(table.name), own, { ...sending, isOutOfTime: () => false });
      files.set(table.name, (await this.#fileOf(table.name))!);
    }
    if (sending.taken && Object.entries(this.#record.files!).some(([name, file]) => (files.get(name) ?? file) !== file))
      throw new Error('A table was dropped or emptied during the delivery. The next one fills it again.');
    return { taken: sending.run.token, sender: sending.sender, files: Object.fromEntries(files) };
  }

  async close(): Promise<void> {
    if (this.#connected) await this.#client.end();
  }
}
