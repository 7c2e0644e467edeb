export { z } from 'zod';
export type { Json, JsonObject } from './base/json.ts';
export { csvFeed } from './spider/generic/csv-feed.ts';
export type { SitemapEntry } from './content/feeds/sitemap-entries.ts';
export { xmlFeed } from './spider/generic/xml-feed.ts';
export { IGNORED_EXTENSIONS } from './content/links/extensions.ts';
export type { FormOptions } from './content/links/form.ts';
export { LinkExtractor, type LinkExtractorOptions } from './spider/response/link-extractor.ts';
export type { Link, LinkSource } from './spider/response/link.ts';
export type { Remember } from './model/request/remember.ts';
export type { Config } from './spider/compose/config.ts';
export { type Base, defineBase, extendSpider } from './spider/compose/extend.ts';
export type { ContextOf } from './spider/compose/types.ts';
export type { Render, RenderOptions } from './model/request/render.ts';
export type { Checks } from './spider/checks.ts';
export { Selection } from './content/select/selection.ts';
export type { DateOptions, ParsedDate } from './content/data/dates.ts';
export type { StructuredTypes } from './content/data/schema-org.ts';
export type { Fields, Selectors } from './content/select/fields.ts';
export { learnSelectors, type RepairExample, repairSelectors, type SelectorExample } from './spider/response/learn.ts';
export type { NumberOptions, Price } from './content/data/numbers.ts';
export type { Product } from './content/auto/product.ts';
export type { ListRecord } from './content/auto/records.ts';
export type { Content } from './content/extract/content.ts';
export { parseDate, parseNumber, parsePrice } from './content/select/values.ts';
export type { Chunk, ChunkOptions } from './content/text/chunks.ts';
export type { Settings } from './model/settings/settings.ts';
export {
  type Alert,
  type Change,
  type ChangeBatch,
  type Destination,
  toFile,
  toFunction,
  toPostgres,
  toWebhook,
} from './model/destinations.ts';
export type { Stats } from './model/crawl.ts';
export type { Failure, SpiderContext } from './spider/context.ts';
export { defineState, type SharedState, type State } from './model/shared-state.ts';
export { CloseSpider, IgnoreRequest, RequestError, RetryRequest } from './model/request/errors.ts';
export { defineItem, type Item, type ItemType } from './model/item.ts';
export type {
  DownloadContext,
  Downloader,
  DownloaderMiddleware,
  Output,
  SpiderMiddleware,
} from './spider/middleware.ts';
export { drop, dropDuplicates, type Pipeline } from './spider/pipeline.ts';
export type { Request, RequestOptions, Routes } from './model/request/request.ts';
export type { ContentOptions } from './spider/response/extract.ts';
export { Response, type ResponseInit } from './spider/response/response.ts';
export type { StoredFile } from './model/files/file.ts';
export type { FileOptions, FileRequest } from './spider/response/files.ts';
export type { Rule } from './spider/rules.ts';
export { secret, type Secret } from './model/request/secret.ts';
export type { Action, Login } from './spider/download-options.ts';
export { type CrawlOutcome, defineSpider, type Spider } from './spider/spider.ts';
