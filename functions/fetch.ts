import { type Handler, stageHandler } from '../lib/aws/handlers.ts';
import { fetchStage } from '../lib/stages/fetch.ts';
import type { Project } from '../lib/stages/worker.ts';

/** Downloads what is on the requests queues. */
export function createHandler(project: Project): Handler {
  return stageHandler('fetch', fetchStage, project);
}
