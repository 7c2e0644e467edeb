import { fileURLToPath } from 'node:url';
import { UsageError } from '../base/errors.ts';
import { compileModules, Copy } from '../project/load-module.ts';
import { spiderIn } from '../project/project.ts';
import { Call, type Functions } from '../spider/call.ts';
import { readConfig, withSteps } from '../spider/compose/config.ts';
import type { Spider } from '../spider/spider.ts';

/** The type of a spider's functions matters little here, as each is only passed on. */
const asFunctions = (record: object | undefined): Functions => (record ?? {}) as Functions;

/**
 * Loads a spider's file as separate workers would: each call of a callback, an errback, `startRequests` or `closed` has
 * a new copy of your modules, the downloader middleware has another, and the pipelines a third. A spider that leans on
 * a module's variable then fails in its test. `configFile` is the project's config, if it is to apply.
 */
export function isolate(spiderFile: string | URL, configFile?: string | URL): Spider {
  const pathOf = (file: string | URL): string => (typeof file === 'string' ? file : fileURLToPath(file));
  const [file, config] = [pathOf(spiderFile), configFile && pathOf(configFile)];
  const compiled = compileModules(config ? [config, file] : [file]);
  const copy = (): Spider => {
    const modules = new Copy(compiled);
    try {
      const { settings, steps } = config ? readConfig(modules.require(config), config) : {};
      const spider = withSteps(spiderIn(modules.require(file), file), steps);
      return { ...spider, settings: { ...settings, ...spider.settings } };
    } catch (error) {
      if ((error as { cause?: { code?: string } }).cause?.code !== 'ERR_REQUIRE_ASYNC_MODULE') throw error;
      throw new UsageError(`isolate cannot copy ${file}, as it or what it imports awaits at its top level.`);
    } finally {
      modules.release();
    }
  };
  const first = copy();
  const afresh = (pick: (spider: Spider) => object | undefined): never => {
    const functions = Object.entries(asFunctions(pick(first))).filter(([, act]) => act !== undefined);
    const wrapped = functions.map(([name]) => [
      name,
      function (this: Call, ...given: unknown[]) {
        const spider = copy();
        return asFunctions(pick(spider))[name]!.apply(Call.withHooks(this, spider.hooks), given);
      },
    ]);
    return Object.fromEntries(wrapped) as never;
  };
  return {
    ...first,
    // oxlint-disable-next-line typescript/unbound-method -- they are called on the context
    ...(afresh((spider) => ({ startRequests: spider.startRequests, closed: spider.closed })) as object),
    callbacks: afresh(({ callbacks }) => callbacks),
    errbacks: afresh(({ errbacks }) => errbacks),
    spiderMiddleware: copy().spiderMiddleware,
    pipelines: copy().pipelines,
  };
}
