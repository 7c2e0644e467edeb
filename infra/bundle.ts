import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, buildSync } from 'esbuild';
import type { FunctionName } from './props.ts';

/** The folder of `lib/` and `functions/`: `dist/` in the package, and the repository's root when run from source. */
const CODE_ROOT = fileURLToPath(new URL('..', import.meta.url));

// CommonJS, as an ES module bundle cannot load the dependencies that call require().
const COMMON = {
  bundle: true,
  platform: 'node',
  target: 'node24',
  format: 'cjs',
  write: false,
  logLevel: 'error',
} satisfies BuildOptions;

/** The user's code that the functions run. */
export interface Sources {
  readonly spiderFiles: readonly string[];
  readonly configFile: string | undefined;
}

function importPath(file: string): string {
  return JSON.stringify(`./${relative('.', file).replaceAll('\\', '/')}`);
}

/** The user's code, unminified and with a source map, so that an error names the spider's file and line. */
function bundleProject({ spiderFiles, configFile }: Sources): { path: string; contents: Uint8Array }[] {
  const contents = [
    `import { createHandler } from 'dragline';`,
    ...spiderFiles.map((file, index) => `import spider${index} from ${importPath(file)};`),
    configFile ? `import settings from ${importPath(configFile)};` : 'const settings = {};',
    `export const handler = createHandler({ spiders: [${spiderFiles.map((_, index) => `spider${index}`).join()}], settings });`,
  ].join('\n');
  const { outputFiles } = buildSync({
    ...COMMON,
    stdin: { contents, resolveDir: resolve('.'), sourcefile: 'handler.js' },
    // Nothing is written there: it makes the map's paths relative to the project, and so the same on every machine.
    outfile: 'index.js',
    sourcemap: true,
    sourcesContent: false,
    external: ['dragline'],
    // A spider may import zod without installing it, as it may locally.
    nodePaths: [dirname(dirname(createRequire(import.meta.url).resolve('zod/package.json')))],
    define: { 'import.meta.url': 'importMetaUrl', 'import.meta.dirname': '__dirname' },
    banner: { js: `const importMetaUrl = require('node:url').pathToFileURL(__filename).href;` },
  });
  return outputFiles.map(({ path, contents }) => ({ path: relative('.', path), contents }));
}

/** Dragline with one function's handler and the AWS SDK, whose version in the Lambda runtime varies by Region. */
function bundleRuntime(name: FunctionName): Uint8Array {
  const contents = `export * from './lib/index'; export { createHandler } from './functions/${name}';`;
  const { outputFiles } = buildSync({
    ...COMMON,
    stdin: { contents, resolveDir: CODE_ROOT },
    minify: true,
    // The SDK's ES modules can be pruned of what is not used; its CommonJS build cannot.
    mainFields: ['module', 'main'],
  });
  return outputFiles[0]!.contents;
}

/** Writes each function's code into a folder of its name under `folder`. It needs neither Docker nor a lock file. */
export function bundleFunctions(folder: string, names: readonly FunctionName[], sources: Sources): void {
  rmSync(folder, { recursive: true, force: true });
  const project = bundleProject(sources);
  for (const name of names) {
    const own = [
      { path: 'node_modules/dragline/index.js', contents: bundleRuntime(name) },
      { path: 'package.json', contents: '{"type":"commonjs"}' },
    ];
    for (const { path, contents } of [...project, ...own]) {
      mkdirSync(dirname(join(folder, name, path)), { recursive: true });
      writeFileSync(join(folder, name, path), contents);
    }
  }
}
