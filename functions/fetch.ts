import { type Handler, stageHandler } from '../lib/runtime/aws/lambda/handlers.ts';
import { fetchStage } from '../lib/stages/fetch/index.ts';
import type { Project } from '../lib/worker/worker.ts';

/** Downloads what is on the requests queues. */
export function createHandler(project: Project): Handler {
  return stageHandler(fetchStage, project);
}
