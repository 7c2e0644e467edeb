/** The built-in spider middleware, from the outermost to the nearest the callback. */
export const SPIDER_MIDDLEWARE = ['httpError', 'offsite', 'urlLength', 'depth'] as const;
export type SpiderMiddlewareName = (typeof SPIDER_MIDDLEWARE)[number];
