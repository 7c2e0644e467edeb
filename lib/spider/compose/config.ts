import { UsageError } from '../../base/errors.ts';
import { isPlainObject } from '../../base/json.ts';
import { checkSettings, type Settings } from '../../model/settings/settings.ts';
import { checkOptions } from '../check-options.ts';
import { stepsShape } from '../check.ts';
import { SOURCES, type Sources, sourcesIn } from '../code.ts';
import type { Spider } from '../spider.ts';
import { joinSteps, type Steps } from './steps.ts';

/** What `dragline.config.ts` exports by default: settings, pipelines, middleware, destinations and alerts for every spider. */
export type Config = Settings & Steps;

/** A checked `Config`, in its two parts. */
export interface SharedConfig {
  readonly settings?: Settings;
  readonly steps?: Steps;
}

/** `source` names it in errors. */
export function readConfig(config: unknown, source: string): SharedConfig {
  if (!isPlainObject(config)) throw new UsageError(`${source} must export an object of settings by default.`);
  const { middleware, spiderMiddleware, pipelines, destinations, alerts, ...settings } = config;
  const steps = { middleware, spiderMiddleware, pipelines, destinations, alerts };
  checkOptions(source, steps, stepsShape);
  Reflect.deleteProperty(settings, SOURCES);
  return { settings: checkSettings(settings), steps: { ...steps, [SOURCES]: sourcesIn(config) } as Steps };
}

/** The spider with the project's pipelines and middleware before its own. */
export function withSteps(spider: Spider, steps: Steps | undefined): Spider {
  if (!steps) return spider;
  const [shared, own] = [sourcesIn(steps), sourcesIn(spider)];
  const sources: Sources = {
    extraction: shared.extraction + own.extraction,
    pipelines: shared.pipelines + own.pipelines,
  };
  return { ...spider, ...joinSteps(steps, spider), [SOURCES]: sources } as Spider;
}
