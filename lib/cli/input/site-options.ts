import { UsageError } from '../../base/errors.ts';
import type { Options, Values } from './command.ts';
import { targetKind } from './target-kind.ts';

/** What the built-in spider stores, and which part of a site it keeps to. */
export const siteOptions = {
  content: { type: 'boolean', help: 'Store the text, Markdown and metadata of each page and PDF in "documents".' },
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
  { content, list, products, under, include, exclude }: Values<typeof siteOptions>,
  target: string | undefined,
): Promise<{ args: string[]; settings: string[] }> {
  if (list && products) throw new UsageError('Give either --list or --products, not both.');
  const given = Object.entries({ list, products, under, include, exclude }).filter(
    ([, value]) => value === true || (value && value.length > 0),
  );
  const flag = content ? 'content' : given[0]?.[0];
  if (flag && target !== undefined && target !== 'site' && targetKind(target) !== 'url') {
    const call = { content: 'content', list: 'records', products: 'product' }[flag];
    const remedy = call ? `call response.${call}()` : 'use rules with a LinkExtractor';
    throw new UsageError(`--${flag} is for the crawl of a URL. In a spider of your own, ${remedy}.`);
  }
  // Checked here, since `-a` would read the text of a list that is refused as one pattern.
  if (include.length + exclude.length > 0) {
    const { scopeArgs } = await import('../../spider/generic/site-scope.ts');
    const { error } = scopeArgs.include.safeParse([...include, ...exclude]);
    if (error) throw new UsageError(`${error.issues[0]!.message}.`);
  }
  return {
    args: given.map(([name, value]) => `${name}=${JSON.stringify(value)}`),
    settings: content ? ['CONTENT=true'] : [],
  };
}
