import { type Handler, stageHandler } from '../lib/runtime/aws/lambda/handlers.ts';
import { pipelineStage } from '../lib/stages/store/index.ts';
import type { Project } from '../lib/worker/worker.ts';

/** Stores what is on the items queues. */
export function createHandler(project: Project): Handler {
  return stageHandler(pipelineStage, project);
}
