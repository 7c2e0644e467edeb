export { type CallbackOptions, type CallbackResult, runCallback } from './run-callback.ts';
export { type RequestRecord, runSpider, type Site, type CrawlOptions, type SpiderResult } from './run-spider.ts';
export { loadPage, type Page } from './saved-page.ts';
