import { parseArgs } from 'node:util';
import { UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';

interface ShortForSetting {
  /** The setting that it is short for. Its value is added to those of `--set`. */
  readonly setting?: string;
  /** A `NAME=VALUE` that comes with that setting, unless the user gives another. */
  readonly implies?: string;
}

interface Flag extends ShortForSetting {
  readonly type: 'boolean';
  readonly short?: string;
  readonly help: string;
}

interface ValueOption extends ShortForSetting {
  readonly type: 'string';
  readonly short?: string;
  readonly help: string;
  /** What the help calls the value, such as `FILE`. */
  readonly value: string;
  /** The only values that are accepted. */
  readonly choices?: readonly string[];
  readonly default?: string;
  /** Its value when it is not followed by one of its choices, so that it may stand alone. */
  readonly alone?: string;
  /** It may be repeated, and gives a list. */
  readonly multiple?: true;
  /** With `multiple`: it also takes the words that follow its value, as a shell's pattern gives them. */
  readonly takesMore?: true;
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

/** Gives its value to each option that stands alone, which would otherwise take the next word for one. */
function withValues(options: Options, args: readonly string[]): string[] {
  return args.map((arg, at) => {
    const option = arg.startsWith('--') ? options[arg.slice(2)] : undefined;
    const isAlone = option?.type === 'string' && option.alone && !option.choices?.includes(args[at + 1]!);
    return isAlone ? `${arg}=${option.alone}` : arg;
  });
}

function readOptions(name: string, options: Options, typed: string[]): { values: object; positionals: string[] } {
  const args = withValues(options, typed);
  const config = Object.entries(options).map(([long, { type, short }]) => [long, { type, ...(short && { short }) }]);
  // Not strict, so that each mistake gets our own sentence.
  const { tokens } = parseArgs({ args, options: Object.fromEntries(config), strict: false, tokens: true });
  const given = new Map<string, string[]>();
  const positionals: string[] = [];
  let taker = positionals;
  for (const token of tokens) {
    if (token.kind === 'positional') taker.push(token.value);
    else taker = positionals;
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
    if (option.setting)
      given.set('set', [option.implies ?? [], given.get('set') ?? [], `${option.setting}=${value ?? true}`].flat());
    if (option.type === 'string' && option.takesMore) taker = given.get(token.name)!;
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
