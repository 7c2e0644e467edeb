import { mapLimited } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import type { Step } from '../../model/jobs.ts';
import { sleep } from '../../ports/clock.ts';
import { claimKey, keyOwner, membersTag } from '../../state/shared-values.ts';
import { itemsOwner } from '../../worker/call-state.ts';
import type { BatchContext } from '../../worker/context.ts';

/** `missing` if all that differs is what another page wrote last time, and may be about to write again. */
type Verdict = 'same' | 'missing' | 'different';

const STEPS_AT_ONCE = 100;
/** How long a page waits for what is missing. Pages that are fetched side by side come in any order. */
const WAITS_MS = [50, 200, 750];

function compare(found: string | boolean | undefined, remembered: Step['answer']): Verdict {
  return found === remembered ? 'same' : found ? 'different' : 'missing';
}

/** Whether code that took these steps would, run again, read what it wrote. */
function readsThenWrites(steps: readonly Step[]): boolean {
  const read = new Set<string>();
  return steps.some(({ act, name, json }) => {
    if (act !== 'has' && json !== undefined) return read.has(name);
    read.add(name);
    return false;
  });
}

/**
 * Does to the crawl's shared state what a page's callback and pipelines did before. Undefined if they would get other
 * answers. All are checked before anything is written, as code that has to run after all must not meet its own writes.
 *
 * Gives the claims that the pipelines lost and that nobody has made yet. Their winner may lie behind this page, so they
 * are left to be confirmed once its requests are sent. `taken` has the steps of a callback that has just run.
 */
export async function repeatSteps(
  batch: BatchContext,
  job: string,
  ofCallback: readonly Step[],
  ofPipelines: readonly Step[],
  taken: readonly Step[] = [],
  waits = 0,
): Promise<Step[] | undefined> {
  const steps = [...ofCallback, ...ofPipelines];
  if (steps.length === 0) return [];
  const { shared, crawl, ports } = batch;
  // What the steps so far would have written. Each notes that before its first await, so that they keep their order.
  const tags = new Map<string, Step['answer']>();
  const sets = new Map<string, Set<string>>();
  const writes = new Map<string, () => Promise<boolean>>();

  async function check({ act, name, json = '', answer }: Step, index: number): Promise<Verdict> {
    const owner = index < ofCallback.length || act === 'isFirst' ? job : itemsOwner(job);
    const [own, added] = [tags.get(name), sets.get(name) ?? new Set<string>()];
    if (act === 'members') return compare(membersTag([...added, ...(await shared.members(name))]), answer);
    if (act === 'has') return compare(added.has(json) || (await shared.ownerOf(name, json)) !== undefined, answer);
    if (act === 'get') return compare(own ?? (await shared.head(name, batch))?.tag, answer);
    if (act === 'set' || act === 'setIfAbsent') {
      const condition = act === 'set' ? undefined : 'absent';
      const isOwn = answer === sha1(json) && !(condition && own);
      tags.set(name, answer);
      if (isOwn) writes.set(name, async () => (await shared.write(name, json, condition, batch)).tag === answer);
      if (!condition) return 'same';
      return compare(own ?? (await shared.head(name, batch))?.tag ?? (isOwn && answer), answer);
    }
    if (act === 'add' && added.has(json)) return 'same';
    if (act === 'add') sets.set(name, added.add(json));
    const claim = (): Promise<string> =>
      act === 'add' ? shared.claim(name, json, owner) : claimKey(ports.ledger, crawl, name, owner);
    if (answer) writes.set(`${act} ${name} ${json}`, async () => (await claim()) === owner);
    const holder = await (act === 'add' ? shared.ownerOf(name, json) : keyOwner(ports.ledger, crawl, name));
    // What it lost before it does not claim now, or twins would change places from crawl to crawl.
    if (holder === undefined) return answer ? 'same' : 'missing';
    return (holder === owner) === answer ? 'same' : 'different';
  }

  const verdicts = await mapLimited(steps, STEPS_AT_ONCE, check);
  if (verdicts.includes('different')) return undefined;
  const missing = steps.filter((_, index) => verdicts[index] === 'missing');
  const canBeLeft =
    verdicts.indexOf('missing') >= ofCallback.length &&
    missing.every(({ act }) => act === 'isFirst' || act === 'add') &&
    !readsThenWrites([...taken, ...steps]);
  if (missing.length === 0 || canBeLeft) {
    const areWritten = await mapLimited([...writes.values()], STEPS_AT_ONCE, (write) => write());
    return areWritten.every(Boolean) ? missing : undefined;
  }
  if (waits === WAITS_MS.length) return undefined;
  await sleep(ports.clock, WAITS_MS[waits]!);
  shared.readAfresh(batch);
  return repeatSteps(batch, job, ofCallback, ofPipelines, taken, waits + 1);
}
