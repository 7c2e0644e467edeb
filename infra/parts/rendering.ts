import { UsageError } from '../../lib/base/errors.ts';
import { someOf } from '../../lib/base/suggest.ts';
import { renderModeOf } from '../../lib/model/request/render.ts';
import { resolveSettings, type Settings } from '../../lib/model/settings/settings.ts';
import type { Spider } from '../../lib/spider/spider.ts';
import { rendersPages } from '../../lib/worker/render-plan.ts';

/** `render` among the options that follow a callback's name or a URL, and not inside one of them, such as `meta`. */
const RENDER_OPTION = /["'`]\s*,\s*\{(?:[^{}]|\{[^{}]*\}){0,2000}?\brender:\s*(?:true\b|["']auto["']|\{)/;

/** A request that gets its options by a longer way is not seen here. It fails when it is made, with the same advice. */
function asksInCode(spider: Spider): boolean {
  const functions = [spider, spider.callbacks, spider.errbacks, spider.login].flatMap((part) =>
    Object.values(part ?? {}),
  );
  return functions.some((value) => typeof value === 'function' && RENDER_OPTION.test(String(value)));
}

/** For a stack with no render function: refuses the spiders that would need one. */
export function assertNoneRenders(spiders: readonly Spider[], shared: Settings | undefined): void {
  const renders = (spider: Spider): boolean =>
    rendersPages(spider, resolveSettings(shared, { render: renderModeOf(spider.render) }, spider.settings)) ||
    Object.keys(spider.actions ?? {}).length > 0 ||
    asksInCode(spider);
  const names = spiders.filter(renders).map(({ name }) => name);
  if (names.length === 0) return;
  throw new UsageError(
    `${names.length === 1 ? `Spider ${names[0]} renders` : `The spiders ${someOf(names)} render`} pages in a browser. ` +
      'Add render: true to the Crawler, which then deploys a function for that.',
  );
}
