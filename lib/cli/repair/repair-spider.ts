import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { findConfig, loadNamed } from '../../project/project.ts';
import { loadPage, savePage } from '../../testing/saved-page.ts';
import { resolveTarget, SPIDERS_FOLDER } from '../input/target.ts';
import { pagesFolder } from '../learn/source.ts';
import { Failed } from '../output/explain.ts';
import { formatTable } from '../output/table.ts';
import { note, print } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';
import { politely, type PoliteVisit } from '../pages/polite.ts';
import { withVisit } from '../pages/visit.ts';
import { lastRows, pagesForAllFields } from './last-rows.ts';
import { edited } from './literals.ts';
import { type Proposal, propose } from './propose.ts';

const PAGES = 8;

export interface RepairOptions {
  readonly write: boolean;
  readonly stack?: string;
  readonly arg: readonly string[];
  readonly set: readonly string[];
}

/** The test of a learned spider would otherwise run the new selectors on the old design. */
async function saveAgain(site: PoliteVisit, name: string): Promise<void> {
  const folder = pagesFolder(name);
  const files = existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith('.page')) : [];
  let count = 0;
  for (const file of files.map((each) => join(folder, each))) {
    const { url } = loadPage(file);
    for (const response of (await site.some(url ? [url] : [], 1)).values()) {
      savePage(file, response);
      count++;
    }
  }
  if (count > 0) note(`Saved today's ${counted(count, 'page')} in ${folder}, for its test.`);
}

function tableOf(proposals: readonly Proposal[]): string {
  const rows = proposals.map(({ field, place, query, same, before }) => [
    field,
    place?.query ?? '(unknown)',
    query ?? '(none found)',
    `${query ? same : before.same} of ${counted(before.pages, 'page')}`,
  ]);
  return formatTable([['Field', 'Old selector', 'New selector', 'Gives the old value on'], ...rows]);
}

/** Gives the exit code: 1 if a field is empty that `--write` cannot mend. */
export async function repairSpider(target: string, { write, stack, arg, set }: RepairOptions): Promise<number> {
  const {
    spider: { name },
    file: given,
  } = await resolveTarget(target);
  const file =
    given ??
    (await loadNamed(SPIDERS_FOLDER, name, findConfig('.'))).spiders.find(({ spider }) => spider.name === name)?.file;
  if (file === undefined)
    throw new UsageError('The built-in spider has no selectors to repair. Give the name of one of yours.');
  const tables = await lastRows(name, 2 * PAGES, stack);
  if (tables.size === 0)
    throw new UsageError(`No crawl of ${name} has been published with rows, so there are no old values to look for.`);
  return withVisit({ spider: target, arg, set }, async (visit) => {
    const site = politely(visit);
    const original = readFileSync(file, 'utf8');
    const all: Proposal[] = [];
    let source = original;
    for (const [table, rows] of tables) {
      const samples = Array.from(
        await site.some([...rows.keys()], Math.max(PAGES, pagesForAllFields(rows))),
        ([url, response]) => ({
          response,
          rows: rows.get(url)!,
        }),
      );
      if (samples.length === 0) throw new Failed(`None of the pages that ${table} last came from could be downloaded.`);
      const proposals = await propose(visit.ctx, file, source, table, samples);
      source = edited(
        source,
        proposals.flatMap(({ isProven, place, query }) => (isProven ? [{ place: place!, query: query! }] : [])),
      );
      all.push(...proposals.map((each) => (tables.size > 1 ? { ...each, field: `${table}.${each.field}` } : each)));
    }
    if (all.length === 0) {
      note(`No field of ${name} is broken. If a crawl was held for lost pages, look at how the spider follows links.`);
      return 0;
    }
    await print(tableOf(all));
    const left = all.filter(({ isProven }) => !isProven);
    const isEmpty = ({ before }: Proposal): boolean => 2 * before.filled <= before.pages;
    for (const proposal of left) {
      const { field, query, place } = proposal;
      if (query && place)
        note(
          `${field}: with the new selector, the spider's own code does not give the old values. Edit it by hand.`,
          'yellow',
        );
      else if (query) note(`${field}: its selector is not a literal in ${file}. Edit it by hand.`, 'yellow');
      else if (isEmpty(proposal))
        note(
          `${field}: its old values were not found on today's pages. If a script now puts them there, add --render.`,
          'yellow',
        );
      else note(`${field}: it gives other values than before, which may be real changes.`, 'yellow');
    }
    if (source !== original && write) {
      writeFileSync(file, source);
      await saveAgain(site, name);
      const next = stack === undefined ? '' : 'deploy, then ';
      note(
        `Mended ${counted(all.length - left.length, 'selector')} in ${file}. Next: ${next}${commandLine({ stack }, `crawl ${target}`)}`,
      );
    } else if (source !== original) note(`To edit ${file}, run: ${commandLine({ stack }, `repair ${target} --write`)}`);
    return Number(left.some((proposal) => proposal.query !== undefined || isEmpty(proposal)));
  });
}
