import { deserialize, serialize } from 'node:v8';
import { allFinished } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import type { ChangeCounts, Crawl, Plan } from '../../model/crawl.ts';
import { workPrefix } from '../../state/partitions.ts';
import { type Edition, editionNumber, emptyShelf, type Part, type Shelf } from './parts/edition.ts';
import type { Publisher } from './head.ts';
import { type Evidence, newEvidence } from './judge.ts';
import { type Piece, type Settle, settleStep } from './parts/walk.ts';
import { joinRuns, newPile, type Pile, pileUp, spill } from './parts/pile.ts';
import type { Scope } from './scope.ts';
import { newSurvey, type Survey } from './survey.ts';

/** The means to work out editions. */
export interface Editor extends Publisher {
  /** How much of a crawl's lines one step may work on. */
  readonly sortBytes: number;
  /** Set if earlier tries have died, so that each step is worth saving. */
  readonly isShaky?: boolean;
  isOutOfTime(): boolean;
}

/** What the next edition follows from. */
export interface Sources {
  readonly base: Edition;
  readonly scope: Scope;
  /** The crawl, last after those that it retries. */
  readonly crawls: readonly Crawl[];
  readonly plan: Plan;
}

/** A shelf of the next edition. */
export interface ShelfDraft<T = unknown> {
  /** As the last edition has it, or empty once its rows have been moved onto the pile. */
  shelf: Shelf;
  readonly pile: Pile<T>;
  /** By the first slot of a part, the parts that replace it. */
  readonly replaced: Map<number, Part[]>;
  readonly evidence: Evidence;
  readonly counts: { -readonly [kind in keyof ChangeCounts]: number };
}

interface State {
  readonly base: string;
  /** As its first invocation had it, since the steps follow from it. */
  readonly sortBytes: number;
  /** The stages that are over, and the steps done of the next. */
  stages: number;
  steps: number;
  /** The steps of the stage in hand, so that a later listing cannot shift them. */
  list?: readonly unknown[];
  heldBytes: number;
  names: number;
  readonly shelves: ShelfDraft[];
  readonly survey: Survey;
  /** Whether any page is out of the ordinary. */
  needsSurvey: boolean;
  hasFirsts?: boolean;
  readonly large: Set<string>;
  readonly movedShelves: number[];
  readonly scopeSlots: Set<number>;
  readonly forgotten: string[];
  readonly changeFiles: string[];
}

const SAVE_EVERY_MS = 5000;
/** About what a value takes in memory besides its text. */
const VALUE_BYTES = 100;
/** A crawl of this many steps stays in memory. */
const STEPS_HELD = 12;
/** The least that a page takes on the piles, if it has a row. */
const PAGE_BYTES = 1000;

export const draftPrefix = (crawl: string): string => `${workPrefix(crawl)}edition/`;
/** Starts the names of all the files that a crawl's drafts add to the edition. */
export const stemOf = ({ spider, id }: Crawl): string => `${sha1(spider, id).slice(0, 12)}-`;

/** Whether the crawl went wherever its start leads, failures aside. */
export const isThorough = ({ crawls, plan }: Pick<Sources, 'crawls' | 'plan'>): boolean =>
  crawls.at(-1)!.finish!.reason === 'finished' && !plan.isSelective;

function newState({ base, plan, scope, crawls }: Sources, sortBytes: number): State {
  const added = plan.tables.filter(({ table }) => !base.shelves.some((shelf) => shelf.table === table));
  return {
    base: base.name,
    sortBytes,
    stages: 0,
    steps: 0,
    heldBytes: 0,
    names: 0,
    shelves: [...base.shelves, ...added.map(({ table, key }) => emptyShelf(table, key))].map((shelf) => ({
      shelf,
      pile: newPile(),
      replaced: new Map(),
      evidence: newEvidence(),
      counts: { added: 0, changed: 0, removed: 0 },
    })),
    survey: newSurvey(),
    needsSurvey: plan.depthLimit > 0 || (scope.hasFirsts === true && !isThorough({ plan, crawls })),
    large: new Set(base.large),
    movedShelves: [],
    scopeSlots: new Set(),
    forgotten: [],
    changeFiles: [],
  };
}

/** Thrown once a draft has saved its place, to go on in another invocation. */
export class OutOfTime extends Error {}

/**
 * The next edition while it is worked out. A small crawl's is done in memory. A large one's saves all its state between
 * steps now and then, and a step that is repeated writes the same files again.
 */
export class Draft {
  readonly editor: Editor;
  readonly sources: Sources;
  readonly crawl: Crawl;
  /** The edition's name. */
  readonly name: string;
  readonly state: State;
  /** Whether it has files of its own in the store, as only a long one does. */
  hasFiles: boolean;
  #stage = 0;
  #savedAt: number;

  private constructor(editor: Editor, sources: Sources, saved?: State) {
    [this.editor, this.sources, this.crawl] = [editor, sources, sources.crawls.at(-1)!];
    this.name = `${stemOf(this.crawl)}${editionNumber(sources.base.name) + 1}`;
    this.state = saved?.base === sources.base.name ? saved : newState(sources, editor.sortBytes);
    this.hasFiles = saved !== undefined;
    this.#savedAt = editor.ports.clock.now();
  }

  static async open(editor: Editor, sources: Sources): Promise<Draft> {
    const bytes = await editor.ports.store.get(`${draftPrefix(sources.crawls.at(-1)!.id)}state`);
    // Of a copy, as the piles' typed arrays become views of these bytes.
    return new Draft(editor, sources, bytes && (deserialize(Buffer.from(bytes)) as State));
  }

  nextName(): string {
    return `${this.name}-${this.state.names++}`;
  }

  readonly #nextKey = (): string => draftPrefix(this.crawl.id) + this.nextName();

  /** Puts a value on the pile of a shelf. `length` is that of its text. */
  add(shelf: number, slot: number, value: unknown, length = 0): void {
    pileUp(this.state.shelves[shelf]!.pile, slot, value, length + VALUE_BYTES);
    this.state.heldBytes += length + VALUE_BYTES;
  }

  async spillIfFull(): Promise<void> {
    const { state } = this;
    // A spill makes several copies of what is held, so a crawl that is bound to spill does so from its first step.
    const isLong =
      this.hasFiles || (this.crawl.finish?.stats.scheduled ?? 0) * PAGE_BYTES > STEPS_HELD * state.sortBytes;
    if (state.heldBytes < (isLong ? 1 : STEPS_HELD) * state.sortBytes) return;
    [state.heldBytes, this.hasFiles] = [0, true];
    await allFinished(state.shelves.map(({ pile }) => spill(this.editor.ports.store, pile, this.#nextKey())));
  }

  /** Settles a step's slots. It comes first in the step, as it may save the state. */
  async *settle<T>(own: ShelfDraft<T>, step: readonly Piece[], settle: Settle<T>): AsyncGenerator<[Piece, string[]]> {
    const { store } = this.editor.ports;
    while (await joinRuns(store, own.pile, step[0]!.from, step.at(-1)!.to, this.#nextKey)) await this.#saveIfDue();
    yield* settleStep(store, this.crawl.spider, own, step, settle);
  }

  async #saveIfDue(): Promise<void> {
    const { ports, isShaky } = this.editor;
    const mustStop = this.editor.isOutOfTime();
    if (!mustStop && !isShaky && ports.clock.now() - this.#savedAt < SAVE_EVERY_MS) return;
    await ports.store.put(`${draftPrefix(this.crawl.id)}state`, serialize(this.state));
    [this.hasFiles, this.#savedAt] = [true, ports.clock.now()];
    if (mustStop) throw new OutOfTime();
  }

  /** The steps that are left of the next stage, each with all of them. `plan` lists its steps, once. */
  async *stage<T>(plan: () => readonly T[] | Promise<readonly T[]>): AsyncGenerator<[step: T, all: T[]]> {
    const { state } = this;
    if (this.#stage++ < state.stages) return;
    const left = (state.list ??= await plan()).slice(state.steps) as T[];
    for (const step of left) {
      yield [step, left];
      state.steps++;
      await this.spillIfFull();
      await this.#saveIfDue();
    }
    Object.assign(state, { stages: state.stages + 1, steps: 0, list: undefined });
  }
}
