import { counted, formatCount } from '../../base/counted.ts';
import type { Plan } from '../../model/crawl.ts';
import { isFilled } from '../tables/values.ts';
import type { Verdict } from './pages.ts';
import { differ, fieldsText, isKeyed, parseFields, type Row, type RowsOutcome } from './rows.ts';

/** Under this many rows, chance explains too much. */
export const ENOUGH_ROWS = 10;
/** One or two pages that stay broken must not hold every crawl. */
const FEW_ROWS = 3;
const NEARLY_ALWAYS = 0.9;
/** Rows come in the order of their hashes, so the first are a fair sample. */
const SAMPLE_ROWS = 500;
const DEFAULTS = { maxShrink: 1 / 3, maxEmpty: 0.5, maxSharedKeys: 0.5 };

/** A table's rows within the crawl's scope, in one edition. */
interface Figures {
  /** As `_current` shows them. */
  shown: number;
  /** As pages give them, and those that share their key with one that differs. */
  given: number;
  sharing: number;
  sampled: number;
  /** By field, the sampled rows that lack it. */
  readonly empty: Map<string, number>;
}

/** What the judge goes by. */
export interface Evidence {
  readonly before: Figures;
  readonly after: Figures;
  /** By cause, the rows that are lost. */
  readonly lost: Map<Cause, number>;
  /** The rows of pages that now redirect to one that fails. They stay, but the site may be down. */
  diverted: number;
  /** A URL for each cause, each empty field, and shared keys. */
  readonly examples: Map<string, string>;
}

const CAUSES = {
  unlinked: "are on pages that are no longer linked, so a link's selector may have broken, or a listing may be down",
  redirect: 'are on pages that now redirect, so the site may be down for a while',
  'not found': 'are on pages that now answer 404 or 410',
  invalid: 'are on pages whose items are now invalid, as invalid_items shows',
  parsed: 'are on pages that no longer yield them, so a selector may have broken',
};
type Cause = keyof typeof CAUSES;

const newFigures = (): Figures => ({ shown: 0, given: 0, sharing: 0, sampled: 0, empty: new Map() });
export const newEvidence = (): Evidence => ({
  before: newFigures(),
  after: newFigures(),
  lost: new Map(),
  diverted: 0,
  examples: new Map(),
});

const isDiverted = ({ state, cause }: Verdict): boolean => state === 'failed' && cause === 'redirect';

function example({ examples }: Evidence, name: string, { source }: Row): void {
  if (!examples.has(name)) examples.set(name, JSON.parse(source) as string);
}

/** Gives what adds one id's rows to the evidence. `fields` are those to sample. */
export function weigher(evidence: Evidence, fields: readonly string[]) {
  const { before, after, lost } = evidence;
  // Most rows are the same in both editions.
  let last = { text: '', empty: fields };
  const sample = (figures: Figures, rows: readonly Row[]): void => {
    for (let at = 0; at < rows.length && figures.sampled < SAMPLE_ROWS; at++, figures.sampled++) {
      const text = fieldsText(rows[at]!.line);
      if (text !== last.text) {
        const values = parseFields(text);
        const has = (name: string): boolean => Object.hasOwn(values, name) && isFilled(values[name]);
        last = { text, empty: fields.filter((field) => !has(field.toLowerCase())) };
      }
      for (const field of last.empty) {
        figures.empty.set(field, (figures.empty.get(field) ?? 0) + 1);
        if (figures === after) example(evidence, field, rows[at]!);
      }
    }
  };
  return (old: readonly Row[], { kept, confirmed }: RowsOutcome, verdicts: ReadonlyMap<string, Verdict>): void => {
    // A row that only waits for its last miss counts as lost at its first, while the cause is news.
    const was = old.filter(({ page, misses }) => !misses && verdicts.has(page) && !verdicts.get(page)!.wasOut);
    const is = kept.filter(({ page, misses }) => !misses && verdicts.has(page) && !verdicts.get(page)!.isOut);
    const hasKey = isKeyed(old[0] ?? kept[0]!);
    // More than one was shown if the key has just been changed.
    const wereShown = was.length > 1 ? Math.max(1, was.filter(({ isShown }) => isShown).length) : was.length;
    const areShown = hasKey ? Math.min(is.length, 1) : is.length;
    before.shown += wereShown;
    before.given += was.length;
    after.shown += areShown;
    after.given += is.length;
    if (hasKey && wereShown === 1 && was.length > 1 && differ(was)) before.sharing += was.length;
    // The row of a page that failed may differ from its twin's only by being older.
    if (hasKey && confirmed.length > 1 && differ(confirmed)) {
      after.sharing += is.length;
      example(evidence, ' shared', confirmed[0]!);
    }
    if (wereShown > areShown) {
      const { state, cause = state === 'invalid' ? state : 'parsed' } = verdicts.get(was[0]!.page)!;
      lost.set(cause, (lost.get(cause) ?? 0) + wereShown - areShown);
      example(evidence, ` ${cause}`, was[0]!);
    }
    if (areShown > 0 && confirmed.length === 0 && isDiverted(verdicts.get(is[0]!.page)!)) {
      evidence.diverted += areShown;
      example(evidence, ' diverted', is[0]!);
    }
    if (fields.length === 0) return;
    sample(before, was);
    sample(after, confirmed);
  };
}

export interface Objection {
  readonly table: string;
  readonly message: string;
  /** A small table would be emptied, which the next crawl can confirm. */
  readonly isHeldOnce?: boolean;
}

const percent = (share: number): string => `${Math.round(share * 100)}%`;

/** What speaks against a table's next edition. `unseen` are the scope's rows that the crawl did not get to. */
export function* objections(
  { guards }: Plan,
  table: string,
  { before, after, lost, diverted, examples }: Evidence,
  unseen: number,
): Generator<Objection> {
  const name = table.replace(/^dragline_/, '');
  const limitOf = (guard: keyof typeof DEFAULTS, subject: string): number => {
    const given = guards[guard];
    if (typeof given !== 'object') return given ?? DEFAULTS[guard];
    return (Object.hasOwn(given, subject) ? given[subject] : undefined) ?? DEFAULTS[guard];
  };
  const isSharing = ({ sharing, given }: Figures): boolean => sharing > limitOf('maxSharedKeys', table) * given;
  const [had, has] = [before.shown + unseen, after.shown + unseen];
  const isShrunk = (left: number): boolean => had - left > limitOf('maxShrink', table) * had + 1e-9;
  if (before.given > 0 && isSharing(after) && !isSharing(before)) {
    const message = `${formatCount(after.sharing)} of the ${counted(after.given, 'row')} of ${name} now share a key with rows that differ, which would leave ${formatCount(has)} of ${formatCount(had)} (maxSharedKeys). The key's selector may have broken: see ${examples.get(' shared')}`;
    yield { table, message };
  } else if (isShrunk(has) && (had - has >= ENOUGH_ROWS || has === 0)) {
    const [cause, count] = [...lost].sort(([, a], [, b]) => b - a)[0]!;
    const isHeldOnce = had < ENOUGH_ROWS;
    const message = `${name} would shrink from ${counted(had, 'row')} to ${formatCount(has)} (maxShrink). Of those lost, ${formatCount(count)} ${CAUSES[cause]}: see ${examples.get(` ${cause}`)}`;
    yield { table, message, isHeldOnce };
  } else if (isShrunk(has - diverted) && diverted >= Math.min(ENOUGH_ROWS, Math.max(FEW_ROWS, had / 2))) {
    // Pages that all redirect to one error page make a single failed request, so the finish cannot see this.
    const message = `${formatCount(diverted)} of the ${counted(had, 'row')} of ${name} are on pages that now redirect to one that fails (maxShrink). The site may be down: see ${examples.get(' diverted')}`;
    yield { table, message };
  }
  // A few rows that a short crawl happened to get say little about the rest.
  const isTelling = after.sampled >= ENOUGH_ROWS || 2 * after.sampled > has;
  for (const [field, empty] of isTelling && before.sampled >= ENOUGH_ROWS ? after.empty : []) {
    const [was, is] = [1 - (before.empty.get(field) ?? 0) / before.sampled, 1 - empty / after.sampled];
    if (was + 1e-9 < NEARLY_ALWAYS || empty <= limitOf('maxEmpty', `${table}.${field}`) * after.sampled) continue;
    const message = `${name}.${field} was filled in ${percent(was)} of rows, and now is in ${percent(is)} (maxEmpty). Its selector may have broken: see ${examples.get(field)}`;
    yield { table, message };
  }
}
