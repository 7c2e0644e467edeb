import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { UsageError } from '../../base/errors.ts';
import { systemClock } from '../../ports/clock.ts';
import { newCrawlId } from '../../stages/seed/seeding.ts';
import { checkSpiderName } from '../input/spider-name.ts';
import { checkUrl } from '../input/target.ts';
import type { CommandLine, Outcome } from './commands.ts';

const USUAL_PAGES = 100;
const MAX_CRAWLS = 4;
/** Clients commonly give a call up after a minute. */
const MAX_WAIT_SECONDS = 50;

export interface Host {
  /** The server's own `-s` pairs. */
  readonly settings: readonly string[];
  readonly maxPages: number;
  /** Without a signal, the command runs until it ends or the server does. */
  run(this: void, line: CommandLine, signal?: AbortSignal): Promise<Outcome>;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  readonly description: string;
  readonly input: Input;
  readonly writes?: true;
  call(input: z.output<Input>, signal: AbortSignal): Promise<Outcome>;
}

const tool = <Input extends z.ZodObject>(definition: Tool<Input>): Tool => definition;

const text = z.string().min(1).max(20_000);
const url = text.describe('An http or https URL.');
const render = z.boolean().optional().describe('Load pages in a browser, if they need JavaScript.');
const scope = {
  under: z.boolean().optional().describe("Keep to the URL's path."),
  include: z.array(text).optional().describe('Keep to the URLs that match one of these regular expressions.'),
  exclude: z.array(text).optional().describe('Leave out the URLs that match one of these.'),
};

/** In this form no command takes it for a file or a spider. */
const webUrl = (typed: string): string => new URL(checkUrl(typed)).href;

const pairs = (values: Record<string, string | string[]> = {}): string[] =>
  Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => `${name}=${each}`));

/** No tool takes a path, a setting or a stack: those are for whoever starts the server to choose. */
export function toolsOf({ settings, maxPages, run }: Host): Record<string, Tool> {
  const set = (renders?: boolean): string[] => [
    ...settings,
    ...(renders ? ['RENDER=true'] : []),
    'PRIVATE_START_URLS=false',
  ];
  const pages = z.int().min(1).max(maxPages).default(Math.min(USUAL_PAGES, maxPages));
  const name = z.string().regex(/^[A-Za-z]\w*$/);
  let crawls = 0;
  return {
    scrape: tool({
      description: 'Read the main content of one page or document as Markdown.',
      input: z.strictObject({ url, render }),
      call: ({ url, render }, signal) =>
        run({ name: 'fetch', options: { markdown: true, set: set(render) }, positionals: [webUrl(url)] }, signal),
    }),
    map: tool({
      description: "List a site's URLs, one a line, from its sitemaps and links.",
      input: z.strictObject({ url, ...scope, limit: pages.describe('The most URLs to give.') }),
      call: ({ url, ...flags }, signal) =>
        run({ name: 'map', options: { ...flags, set: set() }, positionals: [webUrl(url)] }, signal),
    }),
    select: tool({
      description: 'Try a selector on a page, and get a JSON array of what it matches. Give either css or xpath.',
      input: z.strictObject({
        url,
        css: text.optional().describe('A CSS selector, which may end in ::text or ::attr(name).'),
        xpath: text.optional().describe('An XPath 1.0 expression.'),
        render,
      }),
      call: ({ url, render, ...query }, signal) =>
        run(
          { name: 'select', options: { ...query, json: true, set: set(render) }, positionals: [webUrl(url)] },
          signal,
        ),
    }),
    learn: tool({
      description:
        'Write a spider and its test into the project, from values that an example page shows. Then run it with "crawl".',
      input: z.strictObject({
        name: text.describe('A name for the spider and its table.'),
        url,
        values: z
          .record(name, z.union([text, z.array(text)]))
          .describe('Each field, with its whole text on that page, as in {"name": "Oak lamp", "price": "24.50"}.'),
        from: text.optional().describe('The URL of a page that lists such pages. The spider starts there.'),
        render,
      }),
      writes: true,
      call({ name, url, values, from, render }, signal) {
        const options = { from: from && webUrl(from), set: set(render) };
        return run({ name: 'learn', options, positionals: [name, webUrl(url), ...pairs(values)] }, signal);
      },
    }),
    crawl: tool({
      description:
        'Run a spider of the project, or crawl the site at a URL into the table "pages". Give either spider or url. ' +
        'A long crawl goes on after the answer: follow it with "status". Read the rows with "query".',
      input: z.strictObject({
        spider: text.optional().describe("The name of one of the project's spiders."),
        args: z.record(name, text).optional().describe("That spider's arguments."),
        url: url.optional(),
        content: z.boolean().optional().describe('With url: store Markdown and metadata in "documents".'),
        list: z.boolean().optional().describe('With url: store the records of this listing in "records".'),
        products: z.boolean().optional().describe('With url: store each product in "products".'),
        ...scope,
        render,
        pages: pages.describe('Stop after this many pages.'),
        wait: z.number().min(0).max(MAX_WAIT_SECONDS).default(45).describe('Seconds to wait for the end.'),
      }),
      writes: true,
      async call({ spider, url, args, render, pages, wait, ...flags }) {
        if ((spider === undefined) === (url === undefined)) throw new UsageError('Give either spider or url.');
        if (spider !== undefined) checkSpiderName(spider);
        if (crawls >= MAX_CRAWLS) throw new UsageError(`${MAX_CRAWLS} crawls are running. Wait until one has ended.`);
        const positionals = [spider ?? webUrl(url!)];
        const crawl = newCrawlId(systemClock, spider ?? 'site');
        const options = { ...flags, crawl, arg: pairs(args), set: [...set(render), `CLOSESPIDER_PAGECOUNT=${pages}`] };
        crawls++;
        const ended = run({ name: 'crawl', options, positionals }).finally(() => crawls--);
        const goesOn = { text: `Crawl ${crawl} goes on. Follow it with "status".`, isError: false };
        return Promise.race([ended, sleep(wait * 1000, goesOn)]);
      },
    }),
    status: tool({
      description: 'See how a crawl is going, or how it ended, as JSON.',
      input: z.strictObject({ crawl: text.optional().describe("The crawl's id. The default is the latest.") }),
      call: ({ crawl }, signal) =>
        run({ name: 'status', options: { json: true }, positionals: crawl ? [crawl] : [] }, signal),
    }),
    query: tool({
      description:
        'Run one SELECT (DuckDB) over the results of every crawl, and get the rows as JSON. Each item type has a table, ' +
        'with a column crawl_id. There are also requests and crawls. SHOW TABLES lists them, and DESCRIBE name the columns.',
      input: z.strictObject({ sql: text }),
      call: ({ sql }, signal) =>
        run({ name: 'query', options: { format: 'json', 'results-only': true }, positionals: [sql] }, signal),
    }),
  };
}
