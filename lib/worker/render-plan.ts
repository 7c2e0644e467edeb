import { type RenderOptions, renderPlan } from '../model/request/render.ts';
import type { Request } from '../model/request/request.ts';
import type { ResolvedSettings } from '../model/settings/settings.ts';
import { isSitemapRequest } from '../spider/sitemap.ts';
import type { Spider } from '../spider/spider.ts';

/** How a request is to be rendered, or undefined if it is not. A sitemap or a file is data, whatever it is served as. */
export function renderPlanOf(
  request: Request,
  spider: Spider,
  { render, renderWaitFor: waitFor, renderScroll: scroll }: ResolvedSettings,
): RenderOptions | undefined {
  const shared =
    waitFor === undefined && !scroll
      ? spider.render
      : {
          ...(typeof spider.render === 'object' && spider.render),
          ...(waitFor && { waitFor }),
          ...(scroll && { scroll }),
        };
  const plan = renderPlan(request.render, shared, render);
  return plan && !request.file && !isSitemapRequest(request) ? plan : undefined;
}

/** Whether a spider is seen to render, without running it. Its callbacks may yet make requests that do. */
export function rendersPages(spider: Spider, { render }: Pick<ResolvedSettings, 'render'>): boolean {
  return Boolean(render) || [...(spider.rules ?? []), ...(spider.sitemapRules ?? [])].some((rule) => rule.render);
}
