import { z } from 'zod';
import { describeIssues, toError, UsageError } from '../base/errors.ts';
import { isPlainObject } from '../base/json.ts';
import { suggest } from '../base/suggest.ts';
import { onDomains } from '../content/links/domains.ts';
import { deliveryShape, targetsOf } from '../model/destinations.ts';
import { rememberSchema } from '../model/request/remember.ts';
import { actionOf } from '../model/request/render.ts';
import { assertRequest, createRequest, type Request, requestOptionsShape } from '../model/request/request.ts';
import { checkSettings, scrapyName, settingsShape } from '../model/settings/settings.ts';
import { arrange } from './arrange.ts';
import { aFunction, checkOptions, having } from './check-options.ts';
import { assertChecks } from './checks.ts';
import { type DownloadOptions, downloadOptionsShape } from './download-options.ts';
import { SPIDER_MIDDLEWARE, type SpiderMiddleware } from './middleware.ts';
import type { Spider } from './spider.ts';

const functions = z.record(z.string(), aFunction);
const schemas = z.record(
  z.string(),
  having('safeParse', 'expected a schema, such as z.string()'),
  'expected an object of schemas by name',
);
const list = z.union([z.array(z.string()), aFunction], 'expected a list of strings, or a function of the arguments');
const pattern = z.union([z.instanceof(RegExp), z.string()], 'expected a regular expression');
const callbackName = z.string('expected the name of a callback');
const placement = z.union(
  [
    aFunction,
    z.strictObject({ before: z.string(), use: aFunction }),
    z.strictObject({ after: z.string(), use: aFunction }),
    z.strictObject({ disable: z.union([z.string(), aFunction]) }),
  ],
  'expected a function, { before, use }, { after, use } or { disable }',
);
const step = z.union([aFunction, having('processItem', '')]);
const pipeline = z
  .union(
    [step, z.strictObject({ disable: step })],
    'expected a function, or an object with processItem, or { disable } with the pipeline itself',
  )
  .refine(
    (value) => !['open_spider', 'openSpider', 'close_spider', 'closeSpider'].some((name) => name in Object(value)),
    "Scrapy's open_spider and close_spider would never run. Call them open and close",
  );

export const stepsShape = {
  middleware: z.array(placement).optional(),
  spiderMiddleware: z.array(placement).optional(),
  pipelines: z.array(pipeline).optional(),
  ...deliveryShape,
};

/** Request options are checked by making a request, as they take more forms than a request holds. */
const routeShape = {
  ...Object.fromEntries(Object.keys(requestOptionsShape).map((name) => [name, z.unknown().optional()])),
  callback: callbackName.optional(),
  cbKwargs: z.unknown().optional(),
};
const ruleShape = {
  linkExtractor: having('extractLinks', 'expected new LinkExtractor({ … })').optional(),
  follow: z.boolean().optional(),
  processLinks: aFunction.optional(),
  processRequest: aFunction.optional(),
};
const sitemapRuleShape = { allow: pattern.optional(), callback: callbackName };

const spiderShape = {
  ...downloadOptionsShape,
  name: z.string(),
  args: schemas.optional(),
  items: z.array(z.custom((type) => typeof type === 'function' && 'table' in type, 'expected what defineItem returns')),
  callbacks: functions,
  cbKwargs: schemas.optional(),
  errbacks: functions.optional(),
  allowedDomains: list.optional(),
  startUrls: list.optional(),
  startRequests: aFunction.optional(),
  requestFromUrl: aFunction.optional(),
  rules: z.array(z.unknown()).optional(),
  sitemapUrls: list.optional(),
  sitemapRules: z.array(z.unknown()).optional(),
  sitemapFollow: z.array(pattern).optional(),
  sitemapAlternateLinks: z.boolean().optional(),
  sitemapFilter: aFunction.optional(),
  settings: z.looseObject({}).optional(),
  parser: z.enum(['default', 'html5']).optional(),
  ...stepsShape,
  fingerprint: aFunction.optional(),
  remember: rememberSchema.optional(),
  checks: z.unknown().optional(),
  closed: aFunction.optional(),
} satisfies Record<Exclude<keyof Spider, keyof DownloadOptions | 'params' | 'hooks'> | 'middleware', z.ZodType>;

const each = (names: string, advice: string): [string, string][] => names.split(' ').map((name) => [name, advice]);

/** For what a Scrapy spider has as an attribute or method, and ours has elsewhere. */
const ADVICE = Object.fromEntries([
  ...Object.keys(settingsShape).map((name) => [name, `${scrapyName(name)} is a setting: settings: { ${name}: … }.`]),
  ...each('custom_settings', 'Use "settings".'),
  ...each('params hooks', 'Declare them with defineBase, and give them with extendSpider.'),
  ...each('extends base', 'Use extendSpider(base, { … }).'),
  ...each('start', 'Use "startRequests".'),
  ...each('make_requests_from_url', 'Use "requestFromUrl".'),
  ...each('parse parse_item parse_start_url', 'Callbacks go inside "callbacks", with names in camelCase.'),
  ...each('itertag iterator namespaces parse_node adapt_response', 'Use callbacks: { parse: xmlFeed({ … }) }.'),
  ...each('delimiter quotechar parse_row', 'Use callbacks: { parse: csvFeed({ … }) }.'),
  ...each('handle_httpstatus_list', 'Use settings: { httperrorAllowedCodes: […] }.'),
  ...each('downloader_middlewares', 'Use "middleware".'),
  ...each('item_pipelines', 'Use "pipelines".'),
]);

const RULE_ADVICE = Object.fromEntries(
  each('links allow deny restrict_css restrict_xpaths', 'Use linkExtractor: new LinkExtractor({ … }).'),
);

function assertDeclared(subject: string, kind: string, name: string | undefined, known: object = {}): void {
  if (name === undefined || Object.hasOwn(known, name)) return;
  const hint = suggest(name, Object.keys(known)) || ` Add it to "${kind}s".`;
  throw new UsageError(`${subject} needs the ${kind} "${name}", which the spider lacks.${hint}`);
}

function checkRule(spider: Spider, subject: string, rule: object, ownShape: Record<string, z.ZodType>): void {
  checkOptions(subject, rule, { ...routeShape, ...ownShape }, RULE_ADVICE);
  const { callback, errback, cbKwargs, render } = rule as Request;
  const options = Object.entries(rule).filter(([name]) => name in routeShape);
  try {
    assertRequest(createRequest('http://example.com/', callback, Object.fromEntries(options)));
  } catch (error) {
    throw new UsageError(`${subject} cannot make a request. ${toError(error).message}`);
  }
  assertDeclared(subject, 'callback', callback, spider.callbacks);
  assertDeclared(subject, 'errback', errback, spider.errbacks);
  assertDeclared(subject, 'action', actionOf(render), spider.actions);
  // `processRequest` may supply them.
  if (callback === undefined || 'processRequest' in rule) return;
  const { error } = spider.cbKwargs?.[callback]?.safeParse(cbKwargs ?? {}) ?? {};
  if (error) throw new UsageError(`${subject} has bad cbKwargs for "${callback}": ${describeIssues(error.issues)}.`);
}

function checkRoutes(spider: Spider): void {
  const { name, callbacks, rules, sitemapRules } = spider;
  for (const callback of Object.keys(spider.cbKwargs ?? {})) {
    assertDeclared(`The cbKwargs of spider ${name}`, 'callback', callback, callbacks);
  }
  rules?.forEach((rule, at) => checkRule(spider, `Rule ${at + 1} of spider ${name}`, rule, ruleShape));
  sitemapRules?.forEach((rule, at) =>
    checkRule(spider, `Sitemap rule ${at + 1} of spider ${name}`, rule, sitemapRuleShape),
  );
  assertDeclared(`"render" of spider ${name}`, 'action', actionOf(spider.render), spider.actions);
  if (rules && 'parse_start_url' in callbacks) {
    throw new UsageError(`Spider ${name} has a callback "parse_start_url". Call it parseStartUrl.`);
  }
  if (spider.startUrls && !rules && !spider.requestFromUrl) {
    assertDeclared(`"startUrls" of spider ${name}`, 'callback', 'parse', callbacks);
  }
  if (spider.sitemapUrls && !sitemapRules) {
    assertDeclared(`"sitemapUrls" of spider ${name}, with no "sitemapRules",`, 'callback', 'parse', callbacks);
  }
}

const extendedShape = { ...spiderShape, params: z.looseObject({}).optional(), hooks: functions.optional() };
const childShape = { ...extendedShape, items: spiderShape.items.optional(), callbacks: functions.optional() };
const baseShape = {
  ...childShape,
  name: z.undefined('a base has no name. Give it in extendSpider').optional(),
  params: schemas.optional(),
};

/** Checks the options of a base or a child by themselves. The whole is checked once it is a spider. */
export function checkLayer(subject: string, options: unknown, kind: 'base' | 'child'): void {
  checkOptions(subject, options, kind === 'base' ? baseShape : childShape, ADVICE);
}

const checked = new WeakSet<object>();

/** Spiders are loaded without a type check, so what the compiler would have caught is caught here. */
export function checkSpider(value: unknown, isExtended = false): Spider {
  if (!isPlainObject(value) || typeof value.name !== 'string' || !/^[A-Za-z\d][\w.-]{0,63}$/.test(value.name)) {
    throw new UsageError('A spider needs a name of up to 64 letters, digits, _, . and -.');
  }
  const spider = value as unknown as Spider;
  if (checked.has(spider)) return spider;
  checkOptions(`Spider ${spider.name}`, value, isExtended ? extendedShape : spiderShape, ADVICE);
  const twin = spider.items.find((type) => spider.items.some((other) => other !== type && other.table === type.table));
  if (twin) throw new UsageError(`Spider ${spider.name} has two item types named ${twin.table}. Rename one.`);
  checkRoutes(spider);
  if (Array.isArray(spider.allowedDomains)) onDomains(spider.allowedDomains, 'allowedDomains');
  const places: Record<string, undefined> = Object.fromEntries(SPIDER_MIDDLEWARE.map((name) => [name, undefined]));
  arrange<SpiderMiddleware, string>(places, spider.spiderMiddleware);
  checkSettings(spider.settings ?? {});
  assertChecks(spider);
  targetsOf(spider.destinations);
  checked.add(spider);
  return spider;
}
