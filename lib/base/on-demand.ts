import { createRequire } from 'node:module';

/** The path of a package, or of a `#name` among the "imports" of package.json. */
export function locate(name: string): string {
  return createRequire(import.meta.url).resolve(name);
}

/**
 * A module that is loaded when it is first needed, and synchronously. No bundler sees it, so `scripts/pack.mjs` has to
 * list it, and `infra/bundle/on-demand.ts` for the functions.
 */
export function onDemand<Module>(name: string): () => Module {
  let loaded: Module | undefined;
  return () => (loaded ??= createRequire(import.meta.url)(name) as Module);
}
