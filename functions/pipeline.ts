import { type Handler, stageHandler } from '../lib/aws/handlers.ts';
import { pipelineStage } from '../lib/stages/pipeline.ts';
import type { Project } from '../lib/stages/worker.ts';

/** Stores what is on the items queues. */
export function createHandler(project: Project): Handler {
  return stageHandler('pipeline', pipelineStage, project);
}
