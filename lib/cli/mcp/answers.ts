import { UsageError } from '../../base/errors.ts';

const PART_CHARS = 20_000;
const ANSWERS_KEPT = 20;

/** Gives long answers in parts. They are kept, since to run a command again could give another text. */
export class Answers {
  readonly #kept = new Map<string, string>();
  #count = 0;

  /** The first part, and if there is more, a line that says how to get it. */
  first(text: string): string[] {
    if (text.length <= PART_CHARS) return [text];
    this.#kept.set(String(++this.#count), text);
    this.#kept.delete(String(this.#count - ANSWERS_KEPT));
    return this.at(`${this.#count}:0`);
  }

  at(cursor: string): string[] {
    const [, id = '', offset] = /^(\d+):(\d+)$/.exec(cursor) ?? [];
    const [text, start] = [this.#kept.get(id), Number(offset)];
    if (text === undefined || start >= text.length)
      throw new UsageError(`That cursor is not one of the last ${ANSWERS_KEPT} long answers. Call the tool again.`);
    if (text.length - start <= PART_CHARS) return [text.slice(start)];
    const most = text.slice(start, start + PART_CHARS).replace(/[\ud800-\udbff]$/, '');
    const line = most.lastIndexOf('\n') + 1;
    const part = line > PART_CHARS / 2 ? most.slice(0, line) : most;
    const end = start + part.length;
    return [part, `${text.length - end} characters remain. Call "more" with the cursor "${id}:${end}".`];
  }
}
