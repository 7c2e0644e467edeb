import { fetchStage } from '../fetch/index.ts';

/**
 * The fetch stage, on a worker that has a browser. Only a stack has it, as a browser needs a larger function than
 * downloads do. Locally the one worker has a browser, so the fetch stage never has a request to hand on.
 */
export const renderStage: typeof fetchStage = { ...fetchStage, name: 'render', queue: 'renders' };
