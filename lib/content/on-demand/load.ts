import { onDemand } from '../../base/on-demand.ts';
import type * as Tools from './tools.ts';

/** The code for text, Markdown and data, which a crawl that uses none of it never loads. */
export const contentTools = onDemand<typeof Tools>('#content');
