import { z } from 'zod';
import { defineItem } from '../../model/item.ts';
import { columnsOf } from './columns.ts';
import type { Table } from './tables.ts';

/** What `dragline doctor --smoke` stores. It has the kinds of column that readers differ on. */
export const SmokeRow = defineItem('dragline_smoke', {
  title: z.string(),
  price: z.number(),
  since: z.date(),
  links: z.array(z.object({ href: z.string(), order: z.int() })),
});

export const smokeTable = (): Table => ({ name: SmokeRow.table, columns: columnsOf(SmokeRow), spiders: [] });
