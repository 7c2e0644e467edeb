import { z } from 'zod';

const mode = z.enum(['skip', 'revalidate']);

export const rememberSchema = z.union([
  z.literal(false),
  mode,
  z.strictObject({ mode, days: z.number().positive().optional() }),
]);

/**
 * What becomes of a page whose items an earlier crawl of this spider stored. `skip` does not download it.
 * `revalidate` asks the server, and stores its items only if they have changed. A page is forgotten `days` after its
 * items were stored; by default never. A page that led to other requests is revalidated in either mode, and they are
 * made again whether or not it has changed.
 */
export type Remember = z.infer<typeof rememberSchema>;
