// Loads a project's spiders for the construct. A construct cannot await, so it waits for this process instead.
import { readFileSync, writeFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { toError, UsageError } from '../lib/base/errors.ts';
import type { JsonObject } from '../lib/base/json.ts';
import { isStorable, targetsOf } from '../lib/model/destinations.ts';
import { findConfig, loadFiles, loadFolder } from '../lib/project/project.ts';
import { withSite } from '../lib/project/with-site.ts';
import { type Table, tablesOf } from '../lib/results/tables/tables.ts';
import { parseArgs } from '../lib/spider/args.ts';
import { withSteps } from '../lib/spider/compose/config.ts';
import type { Spider } from '../lib/spider/spider.ts';
import { assertNoneRenders } from './parts/rendering.ts';

export interface Question {
  /** A folder, or files. */
  readonly source: string | readonly string[];
  readonly canRender: boolean;
  /** Arguments that must suit the spiders of these names. */
  readonly starts: readonly { readonly names: 'all' | readonly string[]; readonly args: JsonObject }[];
  /** The file to write the `Answer` in. */
  readonly answerFile: string;
}

export interface ProjectSpiders {
  /** The name and file of each of the project's own. */
  readonly files: readonly (readonly [name: string, file: string])[];
  /** With the built-in one. */
  readonly names: readonly string[];
  readonly tables: readonly Table[];
  readonly delivers: boolean;
}

export type Answer = ProjectSpiders | { readonly fault: string };

function assertDeliverable(spider: Spider): void {
  const targets = targetsOf(spider.destinations);
  const urls = [...targets.map((target) => 'url' in target && target.url), ...(spider.alerts ?? [])];
  if (urls.some((url) => typeof url === 'string' && !isStorable(url)))
    throw new UsageError(
      `Spider ${spider.name} has a URL with a password, which a deploy would store. Make it a secret().`,
    );
  const onDisk = targets.find((target) => target.kind === 'file' && !target.path.startsWith('s3://'));
  if (onDisk)
    throw new UsageError(`Spider ${spider.name} delivers to ${onDisk.name}, and a stack has no disk. Use s3://.`);
}

/** Any fault is thrown: a deploy without a spider would drop its tables. */
async function read({ source, canRender, starts }: Question): Promise<ProjectSpiders> {
  const config = findConfig('.');
  const loaded = await (typeof source === 'string' ? loadFolder(source, config) : loadFiles(source, config));
  if (loaded.faults.length > 0) throw new UsageError(loaded.faults.map(({ message }) => message).join('\n'));
  const own = loaded.spiders.map(({ spider }) => spider);
  if (!canRender) assertNoneRenders(own, loaded.config.settings);
  const all = withSite(own);
  const whole = all.map((spider) => withSteps(spider, loaded.config.steps));
  for (const spider of whole) assertDeliverable(spider);
  const delivers = whole.some(({ destinations }) => destinations?.length);
  for (const { names, args } of starts)
    for (const spider of names === 'all' ? own : all.filter(({ name }) => names.includes(name)))
      parseArgs(spider, args);
  const files = loaded.spiders.map(({ file, spider }) => [spider.name, file] as const);
  return { files, names: all.map(({ name }) => name), tables: tablesOf(all), delivers };
}

const question = deserialize(readFileSync(process.argv[2]!)) as Question;
void read(question)
  .catch((error: unknown): Answer => ({ fault: toError(error).message }))
  .then((answer) => {
    writeFileSync(question.answerFile, serialize(answer));
    // A spider's file may have left a timer or a socket open.
    process.exit();
  });
