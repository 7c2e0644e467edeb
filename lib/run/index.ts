export { crawl, type Run, type RunOptions, type RunResult } from './crawl.ts';
