import { z } from 'zod';
import { aFunction, checkOptions } from '../spider/check-options.ts';
import type { Routes } from '../spider/request.ts';
import type { Callback } from '../spider/spider.ts';
import { type CsvFormat, csvRows } from './csv-rows.ts';
import { feedCallback, type FeedOptions, feedShape, type ParsePart, type RoutesFrom } from './feed.ts';
import { refuseHtml } from './feed-text.ts';

export interface CsvFeedOptions<R extends Routes, Args, I, Kwargs, Header extends string>
  extends CsvFormat<Header>, FeedOptions<R, Args, I> {
  readonly parseRow: ParsePart<R, Args, I, Kwargs, Readonly<Record<Header, string>>>;
}

const shape = {
  ...feedShape,
  delimiter: z.string().min(1).optional(),
  quotechar: z.string().length(1).optional(),
  headers: z.array(z.string()).min(1).optional(),
  parseRow: aFunction,
} satisfies Record<keyof CsvFeedOptions<Routes, unknown, unknown, unknown, string>, z.ZodType>;

/** A callback that reads a CSV file, and hands each row to `parseRow` as its cells by column name. */
export function csvFeed<
  C extends Routes['callbacks'],
  Args,
  I,
  Kwargs,
  E extends string = never,
  Header extends string = string,
>(
  options: CsvFormat<Header> & NoInfer<CsvFeedOptions<RoutesFrom<C, E>, Args, I, Kwargs, Header>>,
): Callback<RoutesFrom<C, E>, Args, I, Kwargs> {
  checkOptions('csvFeed', options, shape);
  return feedCallback<RoutesFrom<C, E>, Args, I, Kwargs, Record<Header, string>>(
    options,
    (text, warn) => {
      refuseHtml(text, 'CSV');
      return csvRows(text, options, warn);
    },
    options.parseRow,
    'has no rows.',
  );
}
