import { type Handler, stageHandler } from '../lib/aws/handlers.ts';
import { parseStage } from '../lib/stages/parse.ts';
import type { Project } from '../lib/stages/worker.ts';

/** Runs callbacks on what is on the responses queues. */
export function createHandler(project: Project): Handler {
  return stageHandler('parse', parseStage, project);
}
