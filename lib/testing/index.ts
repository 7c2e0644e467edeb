export { isolate } from './isolate.ts';
export type { Page } from './page.ts';
export { type CallbackOptions, type CallbackResult, runCallback } from './run-callback.ts';
export { type CrawlOptions, type CrawlResult, runSpider, type Site } from './run-spider.ts';
export { loadPage } from './saved-page.ts';
