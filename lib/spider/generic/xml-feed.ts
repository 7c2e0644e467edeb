import { z } from 'zod';
import { fromRoot, refuseHtml } from '../../content/feeds/not-a-feed.ts';
import { startOf } from '../../content/feeds/pieces.ts';
import { Selection } from '../../content/select/selection.ts';
import { RequestError } from '../../model/request/errors.ts';
import type { Routes } from '../../model/request/request.ts';
import { aFunction, checkOptions } from '../check-options.ts';
import type { Callback } from '../spider.ts';
import { feedCallback, type FeedOptions, feedShape, type ParsePart, type RoutesFrom } from './feed.ts';

interface XmlFormat {
  /** The name of the elements to parse. Defaults to `item`, as in RSS; Atom's is `entry`. */
  readonly itertag?: string;
  /** URIs by prefix, for `itertag` and for queries. The document's own prefixes need none. */
  readonly namespaces?: Readonly<Record<string, string>>;
  /** `iternodes`, the default, holds one node at a time. `xml` and `html` build the whole tree, so `..` works. */
  readonly iterator?: 'iternodes' | 'xml' | 'html';
}

export interface XmlFeedOptions<R extends Routes, Args, I, Kwargs> extends XmlFormat, FeedOptions<R, Args, I> {
  readonly parseNode: ParsePart<R, Args, I, Kwargs, Selection>;
}

const shape = {
  ...feedShape,
  itertag: z
    .string()
    .regex(/^[\p{L}_][\p{L}\d_.-]*(?::[\p{L}_][\p{L}\d_.-]*)?$/u, "expected an element's name")
    .optional(),
  namespaces: z.record(z.string(), z.string()).optional(),
  iterator: z.enum(['iternodes', 'xml', 'html']).optional(),
  parseNode: aFunction,
} satisfies Record<keyof XmlFeedOptions<Routes, unknown, unknown, unknown>, z.ZodType>;

function nodesOf(
  file: Iterable<string>,
  { itertag = 'item', namespaces = {}, iterator }: XmlFormat,
): Iterable<Selection> {
  const text = iterator === 'html' ? file : fromRoot(file);
  const start = startOf(text);
  if (iterator !== 'html') refuseHtml(start, 'an XML feed');
  if (start.trim() === '') throw new RequestError('not a feed', 'It is empty.');
  if (!/^\s*</.test(start) && !start.includes(`<${itertag}`)) {
    throw new RequestError('not a feed', `It is not XML: it starts ${JSON.stringify(start.trim().slice(0, 60))}.`);
  }
  if (iterator !== 'xml' && iterator !== 'html') return Selection.stream(text, itertag, namespaces);
  const named = '//*[name() = $name]';
  if (iterator === 'html') return Selection.parse([...text].join('')).xpath(named, { name: itertag.toLowerCase() });
  const isBound = itertag.includes(':') && Object.hasOwn(namespaces, itertag.split(':')[0]!);
  const roots = [...Selection.stream(text, '*', namespaces)];
  return roots.flatMap((root) => [...root.xpath(isBound ? `//${itertag}` : named, { name: itertag })]);
}

/** A callback that reads an XML feed, such as RSS or Atom, and hands each `itertag` element to `parseNode`. */
export function xmlFeed<
  C extends Routes['callbacks'],
  Args,
  I,
  Kwargs,
  E extends string = never,
  P = unknown,
  H = unknown,
  S = unknown,
>(
  options: NoInfer<XmlFeedOptions<RoutesFrom<C, E, P, H, S>, Args, I, Kwargs>>,
): Callback<RoutesFrom<C, E, P, H, S>, Args, I, Kwargs> {
  checkOptions('xmlFeed', options, shape);
  return feedCallback<RoutesFrom<C, E, P, H, S>, Args, I, Kwargs, Selection>(
    options,
    (text) => nodesOf(text, options),
    options.parseNode,
    `has no <${options.itertag ?? 'item'}> element. Is "itertag" right?`,
  );
}
