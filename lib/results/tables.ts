import { z } from 'zod';
import { defineItem } from '../spider/item.ts';

/** A row a request, whatever became of it. */
export const RequestRow = defineItem('requests', {
  url: z.string().optional(),
  method: z.string().optional(),
  referrer: z.string().optional(),
  depth: z.int().optional(),
  status: z.int().optional(),
  outcome: z.enum(['done', 'failed', 'skipped']),
  reason: z.string().optional(),
  error: z.string().optional(),
  location: z.string().optional(),
  attempts: z.int(),
  bytes: z.int().optional(),
  duration_ms: z.int().optional(),
  items: z.int(),
});

/** Items that failed validation or made a pipeline throw. */
export const InvalidItem = defineItem('invalid_items', {
  item: z.string(),
  url: z.string().optional(),
  reason: z.string(),
  data: z.string(),
});

/** Messages on the seeds queue, or lines of them, that could not be used. */
export const InvalidSeed = defineItem('invalid_seeds', { body: z.string(), reason: z.string() });

/** The tables that every project has besides its spiders' own. */
export const systemTables = [RequestRow, InvalidItem, InvalidSeed];
