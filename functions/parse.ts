import { type Handler, stageHandler } from '../lib/runtime/aws/lambda/handlers.ts';
import { parseStage } from '../lib/stages/parse/index.ts';
import type { Project } from '../lib/worker/worker.ts';

/** Runs callbacks on what is on the responses queues. */
export function createHandler(project: Project): Handler {
  return stageHandler(parseStage, project);
}
