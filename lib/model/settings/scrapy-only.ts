/** Scrapy's settings that Dragline lacks, and what to do instead. A final `*` matches any ending; the first match wins. */
export const SCRAPY_ONLY: readonly (readonly [names: string, advice: string])[] = [
  ['ITEM_PIPELINES*', 'List pipelines in `pipelines`, in a spider or in `dragline.config.ts`.'],
  ['DOWNLOADER_MIDDLEWARES*', 'List middleware in `middleware`, in a spider or in `dragline.config.ts`.'],
  ['SPIDER_MIDDLEWARES*', 'List middleware in `spiderMiddleware`, in a spider or in `dragline.config.ts`.'],
  ['FEED*', 'Export with `-o` or `-O`, or with `dragline export`.'],
  ['JOBDIR', 'Every crawl is saved as it runs, and can be resumed by its id.'],
  ['DUPEFILTER_CLASS REQUEST_FINGERPRINTER_*', "Use the spider's `fingerprint`, or `DUPEFILTER_IGNORE_PARAMS`."],
  ['DELTAFETCH_*', "Use the spider's `remember`."],
  ['CONCURRENT_REQUESTS_PER_IP', 'Limits are kept by host name: use `CONCURRENT_REQUESTS_PER_DOMAIN`.'],
  [
    'SCHEDULER* REDIRECT_PRIORITY_ADJUST RETRY_PRIORITY_ADJUST',
    'Order a crawl with `priority` and `DEPTH_PRIORITY`. A redirect or a retry keeps its priority.',
  ],
  ['DOWNLOADER DOWNLOAD_HANDLERS*', "Replace the download with the spider's `downloader`."],
  ['DOWNLOAD_WARNSIZE', "The `requests` table has each response's size, and `DOWNLOAD_MAXSIZE` limits it."],
  ['RETRY_EXCEPTIONS', 'Throw `RetryRequest` from downloader middleware.'],
  [
    'HTTPCACHE_POLICY HTTPCACHE_STORAGE HTTPCACHE_DIR HTTPCACHE_GZIP HTTPCACHE_DBM_MODULE HTTPCACHE_ALWAYS_STORE HTTPCACHE_IGNORE_SCHEMES HTTPCACHE_IGNORE_RESPONSE_*',
    'The cache has one policy and one storage.',
  ],
  ['ROBOTSTXT_PARSER', 'robots.txt is always read by RFC 9309.'],
  [
    'LOG_FILE* LOG_FORMAT* LOG_DATEFORMAT LOG_ENCODING LOG_SHORT_NAMES LOG_STDOUT LOG_VERSIONS LOGSTATS_* PERIODIC_LOG_* DEFAULT_DROPITEM_LOG_LEVEL',
    'Logs go to stderr, or to CloudWatch when deployed.',
  ],
  ['STATS_* DOWNLOADER_STATS DEPTH_STATS_VERBOSE', 'Counts are always kept. See them with `dragline status`.'],
  ['SPIDER_MODULES NEWSPIDER_MODULE SPIDER_LOADER_*', 'Spiders are the default exports of the files in `spiders/`.'],
  ['SPIDER_CONTRACTS*', 'Test callbacks with `dragline/testing`.'],
  ['DEFAULT_ITEM_CLASS ITEM_PROCESSOR', 'Declare items with `defineItem`.'],
  [
    'FILES_STORE* FILES_URLS_FIELD FILES_RESULT_FIELD IMAGES_STORE* IMAGES_URLS_FIELD IMAGES_RESULT_FIELD MEDIA_*',
    'Files need no pipeline: yield `response.download(href)`. They go to `files/` in the store.',
  ],
  ['IMAGES_EXPIRES', 'Use FILES_EXPIRES, which covers images too.'],
  ['IMAGES_THUMBS', 'Images are stored as they come, with no thumbnails.'],
  ['AWS_* GCS_*', 'A stack stores results in its own bucket, and the AWS SDK finds credentials in the usual places.'],
  ['MAIL_* STATSMAILER_*', 'A stack publishes an event when a crawl ends, and can send its alarms to a topic.'],
  [
    'EXTENSIONS* ADDONS COMMANDS_MODULE',
    "There are no extensions. Use middleware, pipelines or the spider's `closed`.",
  ],
  ['MEMUSAGE_* MEMDEBUG_* SCRAPER_SLOT_*', 'Waiting requests are not held in memory.'],
  ['FTP_*', 'Only http and https are crawled.'],
  ['TELNETCONSOLE_*', 'There is no console. Use `dragline status`, `pause`, `stop` and `throttle`.'],
  [
    'TWISTED_* ASYNCIO_* REACTOR_* FORCE_CRAWLER_PROCESS DNSCACHE_* DNS_RESOLVER DOWNLOADER_CLIENT* DOWNLOADER_HTTP*',
    'The event loop, the DNS cache and TLS need no setting up.',
  ],
  [
    'AJAXCRAWL_* EDITOR TEMPLATES_DIR HTTPPROXY_AUTH_ENCODING METAREFRESH_IGNORE_TAGS WARN_ON_GENERATOR_RETURN_VALUE',
    'Remove it.',
  ],
];

/** What to do in place of a setting of Scrapy's, or undefined if it is none of them. */
export function adviceFor(scrapyName: string): string | undefined {
  const fits = (name: string): boolean =>
    name.endsWith('*') ? scrapyName.startsWith(name.slice(0, -1)) : scrapyName === name;
  return SCRAPY_ONLY.find(([names]) => names.split(' ').some(fits))?.[1];
}
