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

/** The item types that a crawl may store. */
export function itemTypes(crawl: {
  readonly spider: { readonly items: readonly AnyItemType[] };
  readonly settings: { readonly content: boolean };
}): readonly AnyItemType[] {
  return crawl.settings.content ? [...crawl.spider.items, DocumentRow] : crawl.spider.items;
}
