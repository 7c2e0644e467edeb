import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Duration } from 'aws-cdk-lib';
import { UsageError } from '../lib/base/errors.ts';
import { someOf, suggest } from '../lib/base/suggest.ts';
import { urlProblem } from '../lib/model/web/url.ts';
import { findConfig, loadFiles, loadFolder, type SpiderFile } from '../lib/project/project.ts';
import { CONFIG_VARIABLE, type StackConfig } from '../lib/runtime/aws/config.ts';
import { parseArgs } from '../lib/spider/args.ts';
import type { Spider } from '../lib/spider/spider.ts';
import { assertNoneRenders } from './parts/rendering.ts';
import type { CrawlerProps } from './props.ts';
import { spidersOf } from './schedules.ts';
import { deployedLength } from './sizing.ts';

const MIN_RETENTION = Duration.days(1);
/** Lambda's 4 KB, less the construct's other variables. */
const MAX_VARIABLES_BYTES = 3900;

/** The spiders that the `spiders` prop names. Any fault is thrown: a deploy without a spider would drop its tables. */
export function loadSpiderFiles(
  spiders: NonNullable<CrawlerProps['spiders']>,
  canRender = false,
): readonly SpiderFile[] {
  if (typeof spiders === 'string' && !existsSync(spiders)) {
    throw new UsageError(
      `There is no folder ${resolve(spiders)}. Set "spiders" to your folder of spiders, or to [] for only the site spider.`,
    );
  }
  const config = findConfig('.');
  const loaded = typeof spiders === 'string' ? loadFolder(spiders, config) : loadFiles(spiders, config);
  if (loaded.faults.length > 0) throw new UsageError(loaded.faults.map(({ message }) => message).join('\n'));
  const names = new Set<string>();
  const twin = loaded.spiders.find(({ spider }) => names.size === names.add(spider.name).size);
  if (twin) throw new UsageError(`Two of the spider files have a spider named ${twin.spider.name}. Rename one.`);
  if (!canRender)
    assertNoneRenders(
      loaded.spiders.map(({ spider }) => spider),
      loaded.config.settings,
    );
  return loaded.spiders;
}

function checkRange(prop: string, value: number | undefined, least: number, most: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= least && value <= most)) return;
  throw new UsageError(`${prop} is ${value}. It must be a whole number from ${least} to ${most}.`);
}

/** Refuses at synthesis what would otherwise fail in the deploy, or at three in the morning. */
export function checkProps(props: CrawlerProps, spiders: readonly Spider[], own: readonly string[]): void {
  const spiderNamed = (name: string, prop: string): Spider => {
    const spider = spiders.find((candidate) => candidate.name === name);
    if (spider) return spider;
    const names = spiders.map((candidate) => candidate.name);
    throw new UsageError(
      `${prop} names the unknown spider ${name}.${suggest(name, names) || ` There are: ${someOf(names)}.`}`,
    );
  };
  if (props.defaultSpider !== undefined) spiderNamed(props.defaultSpider, 'defaultSpider');
  for (const schedule of props.schedules ?? []) {
    const names = spidersOf(schedule, own);
    for (const name of names) parseArgs(spiderNamed(name, 'A schedule'), schedule.args ?? {});
    const problem = schedule.urls?.map(urlProblem).find(Boolean);
    if (problem) throw new UsageError(`In the schedule of ${someOf(names)}, ${problem}`);
  }
  if (props.bucketPrefix !== undefined && (!props.bucket || !/^(?:[\w.-]+\/)*$/.test(props.bucketPrefix))) {
    throw new UsageError(
      `bucketPrefix is "${props.bucketPrefix}". It needs a "bucket", and must be '' or folders such as 'crawls/shop/'.`,
    );
  }
  // The sweep needs time to move the expiry of an open crawl's rows, and must be able to miss some turns.
  if (props.retention && props.retention.toMilliseconds() < MIN_RETENTION.toMilliseconds())
    throw new UsageError(`retention is ${props.retention.toHumanString()}. It must be at least 1 day.`);
  if (props.environment?.[CONFIG_VARIABLE] !== undefined)
    throw new UsageError(`environment cannot set ${CONFIG_VARIABLE}, which holds the stack's description.`);
  if (props.maxQueryBytes !== false)
    checkRange('maxQueryBytes', props.maxQueryBytes, 10_000_000, Number.MAX_SAFE_INTEGER);
  checkRange('maxPages', props.maxPages, 1, Number.MAX_SAFE_INTEGER);
  for (const [stage, value] of Object.entries(props.concurrency ?? {}))
    checkRange(`concurrency.${stage}`, value, 2, 1000);
  for (const [stage, value] of Object.entries(props.memorySize ?? {}))
    checkRange(`memorySize.${stage}`, value, 128, 10_240);
}

export function checkVariables(config: StackConfig, environment: CrawlerProps['environment']): void {
  const bytes = deployedLength([config, environment]);
  if (bytes <= MAX_VARIABLES_BYTES) return;
  throw new UsageError(
    `A function's variables would take about ${bytes} bytes, and Lambda has room for ${MAX_VARIABLES_BYTES}. Shorten "privateHosts" or "environment".`,
  );
}
