import { fetchStage } from './fetch/index.ts';
import { parseStage } from './parse/index.ts';
import type { Stage } from './shared/deliver.ts';
import { pipelineStage } from './store/index.ts';

/** The stages that read a queue of messages, in the order in which a request meets them. */
export const STAGES: readonly Stage[] = [fetchStage, parseStage, pipelineStage];
