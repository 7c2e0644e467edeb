import { UsageError } from '../../base/errors.ts';
import { runCrawl } from '../crawl/run-crawl.ts';
import { defineCommand } from '../input/command.ts';
import { downloadMissingOption, outputOptions, spiderInputOptions, stackOption, toOption } from '../input/options.ts';
import { siteInput, siteOptions } from '../input/site-options.ts';
import { targetKind } from '../input/target-kind.ts';

const JOBS = { local: 4, stack: 100 };
const FOR_ONE_CRAWL = [
  'crawl',
  'sitemap',
  'download',
  'replay',
  'download-missing',
  'content',
  'keep',
  'drop',
  'list',
  'products',
  'under',
  'include',
  'exclude',
] as const;

export default defineCommand({
  summary: 'Run spiders, or crawl the site at a URL',
  description:
    'A URL goes to the built-in spider "site", which stores a row in "pages" for each HTML page of that site. Several URLs make one crawl. ' +
    'Several spiders, or --all, run side by side with one summary, and each fails alone. ' +
    'After Ctrl-C, a kill or a full disk, --crawl ID continues the crawl. With --stack, the crawl runs there and is followed from here.',
  positionals: ['[spider name | spider file | URL ...]'],
  options: {
    ...spiderInputOptions,
    ...outputOptions,
    ...toOption,
    crawl: { type: 'string', value: 'ID', help: 'Name the crawl, or continue the one of that name.' },
    all: { type: 'boolean', help: "Run every one of the project's spiders." },
    jobs: {
      type: 'string',
      short: 'j',
      value: 'N',
      help: 'How many of several spiders run at once. Default: 4, or 100 on a stack.',
    },
    sitemap: { type: 'string', value: 'URL', help: 'Crawl the pages that this sitemap lists.' },
    download: {
      type: 'string',
      value: 'TYPES',
      help: "With a URL: also store the site's files of these types, as in pdf,xlsx.",
    },
    replay: {
      type: 'string',
      multiple: true,
      takesMore: true,
      value: 'FILE...',
      help: 'Crawl these WARC files, or those in a folder, with no network.',
    },
    ...downloadMissingOption,
    ...siteOptions,
    ...stackOption,
  },
  examples: [
    'dragline crawl https://example.com/ -o pages.jsonl',
    'dragline crawl https://example.com/docs/ --content --under --exclude /changelog',
    'dragline crawl https://shop.example/lamps --list -O lamps.csv',
    'dragline crawl books -a genre=poetry -s DOWNLOAD_DELAY=1 --crawl poetry',
    'dragline crawl --crawl poetry',
    "dragline crawl --all -O '%(name)s.jsonl'",
    'dragline crawl https://example.com/ --download pdf,xlsx',
    'dragline crawl books --replay saved/*.warc.gz',
    'dragline crawl --sitemap https://example.com/sitemap.xml',
  ],
  async run(values, targets) {
    const { sitemap, crawl, stack } = values;
    if (values.to.length > 0) {
      const { targetsSetting } = await import('../crawl/to.ts');
      values.set.push(await targetsSetting(values.to, stack));
    }
    const urls = targets.length > 1 && targets.every((one) => targetKind(one) === 'url') ? [...targets] : undefined;
    if (values.all || (targets.length > 1 && !urls)) {
      if (values.all && targets.length > 0)
        throw new UsageError('Give either --all or the names of spiders, not both.');
      const single = FOR_ONE_CRAWL.find((name) => [values[name]].flat().some(Boolean));
      if (single) throw new UsageError(`--${single} is for one crawl, and cannot go with several spiders.`);
      const jobs = Number(values.jobs ?? (stack === undefined ? JOBS.local : JOBS.stack));
      if (!Number.isInteger(jobs) || jobs < 1)
        throw new UsageError(`--jobs takes a whole number from 1, not "${values.jobs}".`);
      const { runMany } = await import('../crawl/run-many.ts');
      return runMany(targets, { stack, jobs, args: values.arg, settings: values.set, outputs: values });
    }
    const [given] = targets;
    if (sitemap !== undefined && given !== undefined && given !== 'site')
      throw new UsageError(`Give either --sitemap or "${given}", not both: --sitemap runs the built-in spider.`);
    if (sitemap !== undefined && !sitemap.includes('://'))
      throw new UsageError(`--sitemap takes a URL, and "${sitemap}" has no scheme. Start it with https:// or http://.`);
    const replay =
      values.replay.length > 0 ? (await import('../archive/import-files.ts')).warcFiles(values.replay) : undefined;
    const target = sitemap ?? given ?? (replay && crawl === undefined ? 'site' : undefined);
    if (target === undefined && crawl === undefined)
      throw new UsageError('Name a spider, a spider file or a URL, as in: dragline crawl https://example.com/');
    const site = await siteInput(values, target);
    const args = [...values.arg, ...site.args, ...(sitemap === undefined ? [] : ['sitemap=true'])];
    if (values.download !== undefined) args.push(`download=${values.download}`);
    const settings = values['download-missing'] ? ['REPLAY_DOWNLOAD_MISSING=true', ...values.set] : values.set;
    return runCrawl(stack, {
      target,
      urls,
      crawl,
      replay,
      args,
      settings: [...site.settings, ...settings],
      outputs: values,
    });
  },
});
