import { UsageError } from '../../base/errors.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { isFilled } from '../../results/tables/values.ts';
import { pageOf } from '../../spider/response/learn.ts';
import type { Response } from '../../spider/response/response.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { edited, type Place, placeOf, suited } from './literals.ts';
import { callbacksOf, rehearse, type Sample, type Tally } from './rehearse.ts';

/** A field that no longer gives its old values. */
export interface Proposal {
  readonly field: string;
  readonly before: Tally;
  readonly place: Place | undefined;
  /** Absent if no selector gives the old values. */
  readonly query: string | undefined;
  /** On how many pages that gives the old value. */
  readonly same: number;
  /** Whether the spider itself was seen to give those, once edited. */
  readonly isProven: boolean;
}

function isSelector(response: Response, query: string): boolean {
  try {
    response.extract({ query });
    return true;
  } catch (error) {
    if (error instanceof UsageError) return false;
    throw error;
  }
}

/** A page's values of a field, as the texts to look for. */
function textsOf({ rows }: Sample, field: string): string[] {
  const values = rows.flatMap((row) => row[field]).filter(isFilled);
  return values.filter((value) => ['string', 'number', 'bigint'].includes(typeof value)).map(String);
}

export async function propose(
  ctx: CrawlContext,
  file: string,
  source: string,
  table: string,
  samples: readonly Sample[],
): Promise<Proposal[]> {
  const tallyOf = await rehearse(ctx, ctx.spider.callbacks, table, samples);
  const declared = Object.keys(ctx.spider.items?.find((item) => item.table === table)?.schema.shape ?? {});
  const fields = declared.flatMap((name) => {
    const place = placeOf(source, name);
    // A page's own URL and a constant come from no selector.
    const isFixed = samples.every(({ response, rows }) =>
      rows.every((row) => [response.url, place?.query ?? response.url].includes(row[name] as string)),
    );
    const known = place && isSelector(samples[0]!.response, place.query) ? place : undefined;
    const isList = samples.some(({ rows }) => rows.length > 1 || Array.isArray(rows[0]![name]));
    return isFixed ? [] : [{ name, isList, place: known, query: known?.query }];
  });
  const examples = samples.map((sample) => {
    // Where a field was empty it must stay so, or the next crawl would report a change.
    const values = fields.map(({ name }) => [name, textsOf(sample, name)] as const);
    return { page: pageOf(sample.response), values: Object.fromEntries(values) };
  });
  const found = contentTools().repair(fields, examples);
  const changed = fields.flatMap(({ name, isList, place }) => {
    const before = tallyOf(name);
    const [query] = Object.hasOwn(found, name) ? [found[name]!].flat() : [];
    const isNew = query !== undefined && query !== place?.query;
    if (before.same === before.pages || (2 * before.same > before.pages && !(isNew && place))) return [];
    const same = isNew
      ? contentTools().pagesGiving(
          { name, isList, query },
          examples.filter(({ values }) => values[name]!.length > 0),
        )
      : 0;
    return [{ field: name, before, place, query: isNew ? suited(query, place) : undefined, same }];
  });
  const edits = changed.flatMap(({ place, query }) => (place && query ? [{ place, query }] : []));
  const after =
    edits.length > 0 ? await rehearse(ctx, await callbacksOf(file, edited(source, edits)), table, samples) : tallyOf;
  return changed.flatMap((proposal) => {
    const { same, pages } = after(proposal.field);
    const isProven = Boolean(proposal.place && proposal.query) && same > proposal.before.same && 2 * same >= pages;
    // It may only have been lost with its item, when another field broke.
    if (!isProven && 2 * same > pages) return [];
    return [{ ...proposal, same: isProven ? same : proposal.same, isProven }];
  });
}
