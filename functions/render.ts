import { resolve } from 'node:path';
import { packedBrowser } from '../lib/download/browser/chromium/packed.ts';
import { CHROMIUM_FOLDER } from '../lib/runtime/aws/config.ts';
import { type Handler, stageHandler } from '../lib/runtime/aws/lambda/handlers.ts';
import { renderStage } from '../lib/stages/render/index.ts';
import type { Project } from '../lib/worker/worker.ts';

/** Downloads and renders what is on the renders queues. */
export function createHandler(project: Project): Handler {
  const browser = packedBrowser(resolve(CHROMIUM_FOLDER));
  const handler = stageHandler(renderStage, project, browser);
  // Lambda would freeze the browser with the function, and it would outlive its crawl.
  return (event, context) => handler(event, context).finally(() => browser.close());
}
