import { z } from 'zod';
import { type AnyItemType, defineItem } from './item.ts';

const text = z.string().nullable();

/** A row for each page of a crawl with `CONTENT`. Users know the table as `documents`. */
export const DocumentRow = defineItem('dragline_documents', {
  url: z.string(),
  status: z.int(),
  title: text,
  text,
  markdown: text,
  author: text,
  published: text,
  language: text,
  description: text,
  canonical: text,
  content_hash: text,
  // They let stored pages be cut into chunks of any size, each with its URL.
  anchors: z.array(z.object({ line: z.int(), id: z.string() })),
});

export type StoredDocument = z.output<typeof DocumentRow.schema>;

/** A row for each record of a crawl with `--list`. `id` is its link, or else a digest of its values. */
export const RecordRow = defineItem(
  'dragline_records',
  { listing: z.string(), id: z.string(), url: text, fields: z.record(z.string(), z.string()) },
  { key: ['listing', 'id'] },
);

/** A row for each product of a crawl with `--products`. */
export const ProductRow = defineItem(
  'dragline_products',
  {
    name: z.string(),
    price: z.number().nullable(),
    currency: text,
    sku: text,
    inStock: z.boolean().nullable(),
    brand: text,
    gtin: text,
    image: text,
    url: z.string(),
  },
  { key: 'url' },
);

/** The tables that the built-in spider fills only when it is asked to. */
export const MODE_TYPES: readonly AnyItemType[] = [RecordRow, ProductRow, DocumentRow];

export const isModeTable = (name: string): boolean => MODE_TYPES.some(({ table }) => table === name);

/** The item types that a crawl may store. */
export function itemTypes(crawl: {
  readonly spider: { readonly name: string; readonly items: readonly AnyItemType[] };
  readonly settings: { readonly content: boolean };
  readonly context: { readonly args: Readonly<Record<string, unknown>> };
}): readonly AnyItemType[] {
  const { spider, settings } = crawl;
  const { args } = crawl.context;
  const types = settings.content ? [...spider.items, DocumentRow] : spider.items;

  if (spider.name !== 'site' || !(args.list || args.products)) return types;
  return [...types, ...(args.list ? [RecordRow] : []), ...(args.products ? [ProductRow] : [])];
}
