import { controlHandler, type Handler } from '../lib/aws/handlers.ts';
import type { Project } from '../lib/stages/worker.ts';

/** Takes in what is on the seeds queue, and sweeps when the schedule calls. */
export function createHandler(project: Project): Handler {
  return controlHandler(project);
}
