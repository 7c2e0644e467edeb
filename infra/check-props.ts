import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { Duration } from 'aws-cdk-lib';
import { UsageError } from '../lib/base/errors.ts';
import { someOf, suggest } from '../lib/base/suggest.ts';
import { urlProblem } from '../lib/model/web/url.ts';
import { PACKAGE_ROOT } from '../lib/project/package.ts';
import { CONFIG_VARIABLE, type StackConfig } from '../lib/runtime/aws/config.ts';
import type { CrawlerProps } from './props.ts';
import type { Answer, ProjectSpiders, Question } from './read-spiders.ts';
import { spidersOf } from './schedules.ts';
import { deployedLength } from './sizing.ts';

const MIN_RETENTION = Duration.days(1);
/** Lambda's 4 KB, less the construct's other variables. */
const MAX_VARIABLES_BYTES = 3900;

/** What the construct needs of the spiders that the props name. Any fault is thrown. */
export function readSpiders({ spiders = 'spiders', render, schedules = [] }: CrawlerProps): ProjectSpiders {
  if (typeof spiders === 'string' && !existsSync(spiders)) {
    throw new UsageError(
      `There is no folder ${resolve(spiders)}. Set "spiders" to your folder of spiders, or to [] for only the site spider.`,
    );
  }
  const starts = schedules.map((schedule): Question['starts'][number] => ({
    names: schedule.spiders === 'all' ? 'all' : spidersOf(schedule, []),
    args: schedule.args ?? {},
  }));
  const folder = mkdtempSync(join(tmpdir(), 'dragline-'));
  const [questionFile, answerFile] = [join(folder, 'question'), join(folder, 'answer')];
  try {
    const question: Question = { source: spiders, canRender: Boolean(render), starts, answerFile };
    writeFileSync(questionFile, serialize(question));
    const script = join(PACKAGE_ROOT, 'dist/packed/read-spiders.cjs');
    const { error } = spawnSync(process.execPath, [script, questionFile], { stdio: 'inherit' });
    if (!existsSync(answerFile)) throw error ?? new UsageError('A spider ended the process while it was being loaded.');
    const answer = deserialize(readFileSync(answerFile)) as Answer;
    if ('fault' in answer) throw new UsageError(answer.fault);
    return answer;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function checkRange(prop: string, value: number | undefined, least: number, most: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= least && value <= most)) return;
  throw new UsageError(`${prop} is ${value}. It must be a whole number from ${least} to ${most}.`);
}

/** Refuses at synthesis what would otherwise fail in the deploy, or at three in the morning. */
export function checkProps(props: CrawlerProps, names: readonly string[], own: readonly string[]): void {
  const assertKnown = (name: string, prop: string): void => {
    if (names.includes(name)) return;
    throw new UsageError(
      `${prop} names the unknown spider ${name}.${suggest(name, names) || ` There are: ${someOf(names)}.`}`,
    );
  };
  if (props.defaultSpider !== undefined) assertKnown(props.defaultSpider, 'defaultSpider');
  for (const schedule of props.schedules ?? []) {
    const scheduled = spidersOf(schedule, own);
    for (const name of scheduled) assertKnown(name, 'A schedule');
    const problem = schedule.urls?.map(urlProblem).find(Boolean);
    if (problem) throw new UsageError(`In the schedule of ${someOf(scheduled)}, ${problem}`);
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
  // An imported layer does not tell what it was built for.
  if (props.render && props.layers?.length && !props.renderLayers) {
    throw new UsageError(
      'The render function runs on x64, and "layers" are for arm64. Give it "renderLayers": builds for x64, or the same layers if they hold no native code.',
    );
  }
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
