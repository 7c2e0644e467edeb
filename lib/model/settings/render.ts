import { z } from 'zod';
import { renderModeSchema } from '../request/render.ts';

/** Settings for pages that are rendered in a browser. */
export const renderSettings = {
  render: renderModeSchema
    .default(false)
    .describe('Whether pages are rendered in a browser: false, true, or auto for those that need it.'),
  renderWaitFor: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('A CSS selector that each rendered page is to wait for, as with `waitFor`.'),
  renderScroll: z
    .boolean()
    .default(false)
    .describe('Whether each rendered page is scrolled to its end, as with `scroll`.'),
  renderTimeout: z.number().positive().default(30).describe('Seconds that one page may spend in the browser.'),
  renderConcurrency: z.int().min(1).default(4).describe('Pages that one worker renders at once.'),
  renderMaxRequests: z.int().min(1).default(1000).describe('Requests that one rendered page may make.'),
  renderMaxsize: z
    .int()
    .min(1)
    .default(64 * 1024 * 1024)
    .describe('Bytes that one rendered page may load in all.'),
  browserPath: z
    .string()
    .optional()
    .describe('The program of the Chrome, Chromium or Edge to render with. Only a local crawl reads it.'),
};
