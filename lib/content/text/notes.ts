import type { Node, Tree } from '../dom/tree.ts';
import type { NoteMark } from './stand-ins.ts';
import type { Skip } from './walk.ts';

/** A larger target is a part of the page, and no note. */
const MAX_NOTE_NODES = 300;
const MAX_NOTE_DEPTH = 50;

function blocksById(tree: Tree): Map<string | undefined, Node> {
  const blocks = ['li', 'aside', 'div', 'p'].flatMap((name) => tree.elementsNamed(name));
  return new Map(blocks.map((block) => [block.attributes.id, block]));
}

/** Pairs the marks in a text with the notes that will be written after them, and gives each pair a label of its own. */
export class Notes {
  readonly labels = new Map<Node, string>();
  readonly #taken = new Set<string>();
  readonly #roots: ReadonlySet<Node>;
  readonly #skip: Skip;

  constructor(roots: readonly Node[], skip: Skip) {
    this.#roots = new Set(roots);
    this.#skip = skip;
  }

  /** Undefined if the note is not part of what is written. */
  labelFor(mark: Node, { label, href }: NoteMark): string | undefined {
    const note = href.startsWith('#') ? mark.tree.kept(blocksById).get(href.slice(1)) : undefined;
    if (!note) return undefined;
    if (!this.labels.has(note) && note.order > mark.last && this.#isWritten(note)) {
      const free = this.#taken.has(label) ? `${label}-${this.#taken.size}` : label;
      this.#taken.add(free);
      this.labels.set(note, free);
    }
    return this.labels.get(note);
  }

  #isWritten(note: Node): boolean {
    if (note.last - note.order > MAX_NOTE_NODES) return false;
    for (let node: Node | undefined = note, left = MAX_NOTE_DEPTH; node && left > 0; node = node.parent, left--) {
      if (this.#roots.has(node)) return true;
      if (this.#skip(node)) break;
    }
    return false;
  }
}
