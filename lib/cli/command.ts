import { parseArgs } from 'node:util';
import { UsageError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';

interface Flag {
  readonly type: 'boolean';
  readonly short?: string;
  readonly help: string;
}

interface ValueOption {
  readonly type: 'string';
  readonly short?: string;
  readonly help: string;
  /** What the help calls the value, such as `FILE`. */
  readonly value: string;
  /** The only values that are accepted. */
  readonly choices?: readonly string[];
  readonly default?: string;
  /** It may be repeated, and gives a list. */
  readonly multiple?: true;
}

/** Options by their long names. */
export type Options = Readonly<Record<string, Flag | ValueOption>>;

type Text<O> = O extends { choices: readonly (infer Choice)[] } ? Choice : string;
type Value<O> = O extends Flag
  ? boolean
  : O extends { multiple: true }
    ? Text<O>[]
    : O extends { default: string }
      ? Text<O>
      : Text<O> | undefined;
export type Values<O extends Options> = { readonly [Name in keyof O]: Value<O[Name]> };

/** The default export of a file in `commands/`, whose name is the command's. */
export interface Command<O extends Options = Options> {
  /** One line for the list of commands, with no full stop. */
  readonly summary: string;
  /** More for the command's own help. */
  readonly description?: string;
  /** As the help shows them: `<needed>`, `[optional]` or, last, `[many...]`. Their number is checked. */
  readonly positionals?: readonly string[];
  readonly options: O;
  /** Whole command lines. */
  readonly examples: readonly [string, ...string[]];
  /** Gives the exit code, or nothing for 0. A `UsageError` exits with 2. */
  run(values: Values<O>, positionals: readonly string[]): Promise<number | void>;
}

export function defineCommand<const O extends Options>(command: Command<O>): Command<O> {
  return command;
}

function readOptions(name: string, options: Options, args: string[]): { values: object; positionals: string[] } {
  const config = Object.entries(options).map(([long, { type, short }]) => [long, { type, ...(short && { short }) }]);
  // Not strict, so that each mistake gets our own sentence.
  const { tokens, positionals } = parseArgs({ args, options: Object.fromEntries(config), strict: false, tokens: true });
  const given = new Map<string, string[]>();
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const { rawName, value, inlineValue } = token;
    const option = Object.hasOwn(options, token.name) ? options[token.name] : undefined;
    if (!option) {
      const near =
        rawName.startsWith('--') &&
        suggest(
          rawName,
          Object.keys(options).map((long) => `--${long}`),
        );
      throw new UsageError(`${name} has no option ${rawName}.${near || ` "dragline ${name} --help" lists them.`}`);
    }
    if (option.type === 'boolean') {
      if (value !== undefined) throw new UsageError(`${rawName} takes no value.`);
    } else if (!value || (!inlineValue && /^--?[A-Za-z][\w-]*$/.test(value))) {
      throw new UsageError(`${rawName} needs a value: ${rawName} ${option.value}.`);
    } else if (option.choices && !option.choices.includes(value)) {
      throw new UsageError(`${rawName} cannot be "${value}". Use one of: ${option.choices.join(', ')}.`);
    } else if (!option.multiple && given.has(token.name)) {
      throw new UsageError(`${rawName} was given twice. Give it once.`);
    }
    given.set(token.name, [...(given.get(token.name) ?? []), value ?? '']);
  }
  const values = Object.entries(options).map(([long, option]) => {
    const texts = given.get(long) ?? [];
    return [
      long,
      option.type === 'boolean' ? texts.length > 0 : option.multiple ? texts : (texts[0] ?? option.default),
    ];
  });
  return { values: Object.fromEntries(values), positionals };
}

/** Checks a command's arguments against what it declares. */
export function readArguments<O extends Options>(
  name: string,
  command: Command<O>,
  args: string[],
): [Values<O>, string[]] {
  const { values, positionals } = readOptions(name, command.options, args);
  const declared = command.positionals ?? [];
  const next = declared[positionals.length];
  if (next?.startsWith('<')) throw new UsageError(`${name} needs ${next}, as in: ${command.examples[0]}`);
  if (positionals.length > declared.length && !declared.at(-1)?.includes('...')) {
    throw new UsageError(
      `${name} did not expect "${positionals[declared.length]}". It takes ${declared.join(' ') || 'only options'}; quote what has spaces in it.`,
    );
  }
  return [values as Values<O>, positionals];
}
