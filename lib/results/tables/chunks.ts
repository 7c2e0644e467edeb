import { z } from 'zod';
import { signature } from '../../base/json.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import type { StoredDocument } from '../../model/document.ts';
import { defineItem } from '../../model/item.ts';
import { columnsOf } from './columns.ts';
import type { Table } from './tables.ts';

const ChunkRow = defineItem('chunks', {
  id: z.string(),
  url: z.string(),
  title: z.string().nullable(),
  headings: z.array(z.string()),
  markdown: z.string(),
});

type ChunkFields = z.output<typeof ChunkRow.schema>;

export const chunkTable = (): Table => ({ name: ChunkRow.table, columns: columnsOf(ChunkRow), spiders: [] });

export function chunksOf(document: StoredDocument | undefined, size?: number): ChunkFields[] {
  if (!document?.markdown) return [];
  const { url, title, markdown, anchors } = document;
  return contentTools()
    .toChunks(url, { markdown, anchors }, { size })
    .map((chunk) => ({ ...chunk, title }));
}

/** The chunks that differ between two versions of a page, the removed first. One in both has kept its text. */
export function chunkChanges(
  before: StoredDocument | undefined,
  after: StoredDocument | undefined,
  size?: number,
): { old?: ChunkFields; now?: ChunkFields }[] {
  const olds = new Map(chunksOf(before, size).map((chunk) => [chunk.id, chunk]));
  const rest = chunksOf(after, size).flatMap((now) => {
    const old = olds.get(now.id);
    olds.delete(now.id);
    return old && signature(old) === signature(now) ? [] : [{ old, now }];
  });
  return [...Array.from(olds.values(), (old) => ({ old })), ...rest];
}
