import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Duration } from 'aws-cdk-lib';
import { UsageError } from '../lib/base/errors.ts';
import { suggest } from '../lib/base/suggest.ts';
import { urlProblem } from '../lib/http/url.ts';
import { loadSpider, loadSpiders, type SpiderFile } from '../lib/project/project.ts';
import { parseArgs } from '../lib/spider/args.ts';
import type { Spider } from '../lib/spider/spider.ts';
import type { CrawlerProps } from './props.ts';

const MIN_RETENTION = Duration.days(1);

/** The spiders that the `spiders` prop names. */
export function loadSpiderFiles(spiders: NonNullable<CrawlerProps['spiders']>): SpiderFile[] {
  if (typeof spiders === 'string') {
    if (existsSync(spiders)) return loadSpiders(spiders);
    throw new UsageError(
      `There is no folder ${resolve(spiders)}. Set "spiders" to your folder of spiders, or to [] for only the site spider.`,
    );
  }
  const files = spiders.map((file) => ({ file, spider: loadSpider(file) }));
  const twin = files.find(({ spider }, index) => files.findIndex((other) => other.spider.name === spider.name) < index);
  if (twin) throw new UsageError(`Two of the spider files have a spider named ${twin.spider.name}. Rename one.`);
  return files;
}

function checkRange(prop: string, value: number | undefined, least: number, most: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= least && value <= most)) return;
  throw new UsageError(`${prop} is ${value}. It must be a whole number from ${least} to ${most}.`);
}

/** Refuses at synthesis what would otherwise fail in the deploy, or at three in the morning. */
export function checkProps(props: CrawlerProps, spiders: readonly Spider[]): void {
  const spiderNamed = (name: string, prop: string): Spider => {
    const spider = spiders.find((candidate) => candidate.name === name);
    if (spider) return spider;
    const names = spiders.map((candidate) => candidate.name);
    throw new UsageError(
      `${prop} names the unknown spider ${name}.${suggest(name, names) || ` There are: ${names.join(', ')}.`}`,
    );
  };
  if (props.defaultSpider !== undefined) spiderNamed(props.defaultSpider, 'defaultSpider');
  for (const { spider, args = {}, urls = [] } of props.schedules ?? []) {
    parseArgs(spiderNamed(spider, 'A schedule'), args);
    const problem = urls.map(urlProblem).find(Boolean);
    if (problem) throw new UsageError(`In the schedule of ${spider}, ${problem}`);
  }
  // The sweep needs time to move the expiry of an open crawl's rows, and must be able to miss some turns.
  if (props.retention && props.retention.toMilliseconds() < MIN_RETENTION.toMilliseconds())
    throw new UsageError(`retention is ${props.retention.toHumanString()}. It must be at least 1 day.`);
  checkRange('maxPages', props.maxPages, 1, Number.MAX_SAFE_INTEGER);
  for (const [stage, value] of Object.entries(props.concurrency ?? {}))
    checkRange(`concurrency.${stage}`, value, 2, 1000);
  for (const [stage, value] of Object.entries(props.memorySize ?? {}))
    checkRange(`memorySize.${stage}`, value, 128, 10_240);
}
