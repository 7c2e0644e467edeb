import { toError, UsageError } from '../../base/errors.ts';
import type { Options, Values } from './command.ts';
import { targetKind } from './target-kind.ts';

/** What the built-in spider stores, and which part of a site it keeps to. */
export const siteOptions = {
  content: { type: 'boolean', help: 'Store the text, Markdown and metadata of each page and document in "documents".' },
  keep: {
    type: 'string',
    multiple: true,
    value: 'SELECTOR',
    help: 'Store what this CSS selector matches as the content. It implies --content.',
  },
  drop: {
    type: 'string',
    multiple: true,
    value: 'SELECTOR',
    help: 'Leave what it matches out of the content. It implies --content.',
  },
  list: { type: 'boolean', help: 'Store the records of this listing, through all its pages, in "records".' },
  products: { type: 'boolean', help: 'Store the name, price, SKU and stock of each product in "products".' },
  under: { type: 'boolean', help: "Follow only the links that are under the URL's path." },
  include: {
    type: 'string',
    multiple: true,
    value: 'PATTERN',
    help: 'Follow only the links that match this regular expression. May be repeated.',
  },
  exclude: {
    type: 'string',
    multiple: true,
    value: 'PATTERN',
    help: 'Follow no link that matches it. May be repeated.',
  },
} as const satisfies Options;

/** The `-a` and `-s` pairs that the options stand for. */
export async function siteInput(
  { content, keep, drop, list, products, under, include, exclude }: Values<typeof siteOptions>,
  target: string | undefined,
): Promise<{ args: string[]; settings: string[] }> {
  if (list && products) throw new UsageError('Give either --list or --products, not both.');
  const given = Object.entries({ list, products, under, include, exclude }).filter(
    ([, value]) => value === true || (value && value.length > 0),
  );
  const selectors = Object.entries({ keep, drop }).filter(([, { length }]) => length > 0);
  const contentFlag = content ? 'content' : selectors[0]?.[0];
  const flag = contentFlag ?? given[0]?.[0];
  if (flag && target !== undefined && target !== 'site' && targetKind(target) !== 'url') {
    const call = contentFlag ? 'content' : { list: 'records', products: 'product' }[flag];
    const remedy = call ? `call response.${call}()` : 'use rules with a LinkExtractor';
    throw new UsageError(`--${flag} is for the crawl of a URL. In a spider of your own, ${remedy}.`);
  }
  // Checked here, since `-a` would read the text of a list that is refused as one pattern.
  if (include.length + exclude.length > 0) {
    const { scopeArgs } = await import('../../spider/generic/site-scope.ts');
    const { error } = scopeArgs.include.safeParse([...include, ...exclude]);
    if (error) throw new UsageError(`${error.issues[0]!.message}.`);
  }
  for (const [name, list] of selectors) {
    const { compileCss } = await import('../../content/select/css.ts');
    try {
      compileCss(list.join(', '), false);
    } catch (error) {
      throw new UsageError(`--${name}: ${toError(error).message}`);
    }
  }
  return {
    args: given.map(([name, value]) => `${name}=${JSON.stringify(value)}`),
    settings: contentFlag
      ? ['CONTENT=true', ...selectors.map(([name, list]) => `CONTENT_${name.toUpperCase()}=${list.join(', ')}`)]
      : [],
  };
}
