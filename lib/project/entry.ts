import { isPlainObject } from '../base/json.ts';
import { SOURCES, type Sources } from '../spider/code.ts';

/** A module, and a digest of its code with that of the user's files which it imports. */
interface Part {
  readonly exports: Readonly<Record<string, unknown>>;
  readonly digest: string;
}

/** The module by which a user's file is loaded: that file, and then the user's files that it imports. */
export interface Entry {
  readonly default: readonly [Part, ...Part[]];
}

/** A default export with one of these is a spider or the project's config. */
const CODE_KEYS = ['callbacks', 'spiderMiddleware', 'pipelines'];

/** The file's default export. A spider or a config is given its `Sources`. */
export function defaultOf({ default: [own, ...imported] }: Entry): unknown {
  const exported = own.exports.default;
  if (!isPlainObject(exported) || !CODE_KEYS.some((key) => key in exported)) return exported;
  // A step that has a file of its own is not touched by an edit to this one.
  const homeOf = (step: unknown): Part => imported.find(({ exports }) => Object.values(exports).includes(step)) ?? own;
  const digestOf = (steps: unknown): string =>
    Array.isArray(steps) ? steps.map((step) => homeOf(step).digest).join() : '';
  const extraction = 'callbacks' in exported ? own.digest : digestOf(exported.spiderMiddleware);
  Reflect.set(exported, SOURCES, { extraction, pipelines: digestOf(exported.pipelines) } satisfies Sources);
  return exported;
}
