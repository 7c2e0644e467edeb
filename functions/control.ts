import { controlHandler } from '../lib/runtime/aws/lambda/control.ts';
import type { Handler } from '../lib/runtime/aws/lambda/handlers.ts';
import type { Project } from '../lib/worker/worker.ts';

/** Takes in what is on the seeds queue, and sweeps when the schedule calls. */
export function createHandler(project: Project): Handler {
  return controlHandler(project);
}
