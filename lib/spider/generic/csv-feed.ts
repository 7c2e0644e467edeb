import { z } from 'zod';
import { type CsvFormat, csvRows } from '../../content/feeds/csv-rows.ts';
import { refuseHtml } from '../../content/feeds/not-a-feed.ts';
import { startOf } from '../../content/feeds/pieces.ts';
import type { Routes } from '../../model/request/request.ts';
import { aFunction, checkOptions } from '../check-options.ts';
import type { Callback } from '../spider.ts';
import { feedCallback, type FeedOptions, feedShape, type ParsePart, type RoutesFrom } from './feed.ts';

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
  P = unknown,
  H = unknown,
  S = unknown,
>(
  options: CsvFormat<Header> & NoInfer<CsvFeedOptions<RoutesFrom<C, E, P, H, S>, Args, I, Kwargs, Header>>,
): Callback<RoutesFrom<C, E, P, H, S>, Args, I, Kwargs> {
  checkOptions('csvFeed', options, shape);
  return feedCallback<RoutesFrom<C, E, P, H, S>, Args, I, Kwargs, Record<Header, string>>(
    options,
    (text, warn) => {
      refuseHtml(startOf(text), 'CSV');
      return csvRows(text, options, warn);
    },
    options.parseRow,
    'has no rows.',
  );
}
