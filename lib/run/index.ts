export { crawl, type Run, type RunOptions, type RunResult } from './crawl.ts';
export { scrape, type ScrapeOptions } from './scrape.ts';
