import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { type Handler, serve } from '../support/site.ts';

/** A receiver that trusts the changes wholly: it skips a repeated batch, and any other change must fit what it holds. */
export class Mirror {
  readonly #rows: string[] = [];
  readonly #batches = new Map<string, string>();
  readonly #describe: (table: string, row: any) => string;

  constructor(describe: (table: string, row: any) => string) {
    this.#describe = describe;
  }

  get rows() {
    return this.#rows.toSorted();
  }

  /** It takes a function's changes and a webhook's. */
  take({ id, changes }: { id: string; changes: readonly any[] }) {
    const seen = this.#batches.get(id);
    if (seen) return assert.equal(JSON.stringify(changes), seen, 'A repeated batch is the same.');
    this.#batches.set(id, JSON.stringify(changes));
    for (const each of changes) {
      const { change, table, row = each, fields = each.changed_fields ?? {} } = each;
      if (change !== 'added') {
        const olds = Object.entries<any>(fields).map(([name, { old }]) => [name, old]);
        const at = this.#rows.indexOf(this.#describe(table, { ...row, ...Object.fromEntries(olds) }));
        assert(at >= 0, 'Only a row that was delivered is changed or removed.');
        this.#rows.splice(at, 1);
      }
      if (change !== 'removed') this.#rows.push(this.#describe(table, row));
    }
  }
}

/** A webhook that notes each post. `answer` gives a status, or answers by itself. */
export async function serveHook(answer: (body: any, response: Parameters<Handler>[1]) => number | void = () => 200) {
  const posts: { body: any; text: string; headers: Record<string, any>; at: number }[] = [];
  const { origin } = await serve(() => async (request, response) => {
    const raw = await text(request).catch(() => undefined);
    if (raw === undefined) return;
    posts.push({ body: JSON.parse(raw), text: raw, headers: request.headers, at: Date.now() });
    const status = answer(posts.at(-1)!.body, response);
    if (status) response.writeHead(status).end();
  });
  return { url: `${origin}/hook`, posts };
}
