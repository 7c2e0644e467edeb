import type { Alert, Destination } from '../../model/destinations.ts';
import type { DownloaderMiddlewareName } from '../download-options.ts';
import type { DownloaderMiddleware, Placement, SpiderMiddleware, SpiderMiddlewareName } from '../middleware.ts';
import type { PipelineEntry } from '../pipeline.ts';

/** The lists that a project, a base and a spider can each add to. */
export interface Steps {
  readonly middleware?: readonly Placement<DownloaderMiddleware, DownloaderMiddlewareName>[];
  readonly spiderMiddleware?: readonly Placement<SpiderMiddleware, SpiderMiddlewareName>[];
  readonly pipelines?: readonly PipelineEntry[];
  readonly destinations?: readonly Destination[];
  readonly alerts?: readonly Alert[];
}

/** The function or object that an entry adds or switches off. */
function stepOf(entry: object): unknown {
  return 'use' in entry ? entry.use : 'disable' in entry ? entry.disable : entry;
}

/**
 * The inherited entries and then the own. One that is named again is left out of the first, so it is moved or switched
 * off. A `disable` stays in the list, as what it names may be inherited from further up.
 */
function join<Entry extends object>(
  inherited?: readonly Entry[],
  own?: readonly Entry[],
): readonly Entry[] | undefined {
  if (!inherited || !own) return inherited ?? own;
  const named = new Set(own.map(stepOf));
  return [...inherited.filter((entry) => !named.has(stepOf(entry))), ...own];
}

const union = <Entry>(inherited?: readonly Entry[], own?: readonly Entry[]): readonly Entry[] | undefined =>
  inherited && own ? [...new Set([...inherited, ...own])] : (inherited ?? own);

export function joinSteps(inherited: Steps, own: Steps): Steps {
  return {
    middleware: join(inherited.middleware, own.middleware),
    spiderMiddleware: join(inherited.spiderMiddleware, own.spiderMiddleware),
    pipelines: join(inherited.pipelines, own.pipelines),
    destinations: union(inherited.destinations, own.destinations),
    alerts: union(inherited.alerts, own.alerts),
  };
}
