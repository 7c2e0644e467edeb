import { readFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { locate } from '../../lib/base/on-demand.ts';
import { BUNDLE_OPTIONS } from './packages.ts';

/** What `onDemand` may load, with where a function finds it. Each is a file apart, which a cold start does not read. */
const PARTS = {
  './lib/content/on-demand/tools': 'node_modules/dragline/content.js',
  acorn: 'node_modules/dragline/node_modules/acorn/index.js',
  'chrono-node': 'node_modules/dragline/node_modules/chrono-node/index.js',
  jschardet: 'node_modules/dragline/node_modules/jschardet/index.js',
  fflate: 'node_modules/dragline/node_modules/fflate/index.js',
  marked: 'node_modules/dragline/node_modules/marked/index.js',
  numfmt: 'node_modules/dragline/node_modules/numfmt/index.js',
  unpdf: 'node_modules/dragline/node_modules/unpdf/index.js',
};

/** `onDemand` needs only a place in the bundle to resolve from. */
export const OWN_PLACE = { 'import.meta.url': '__filename' };

/** These never hold a response, so they go without the PDF reader, which is as large as all the rest. */
const READ_NO_PDF: readonly string[] = ['control', 'pipeline'];

/** For each function, the parts of Dragline that are loaded when first used. `root` is the folder of `lib/`. */
export function onDemandFiles(root: string): (name: string) => { path: string; contents: Uint8Array | string }[] {
  const parts = Object.entries(PARTS).map(([source, path]) => {
    const stdin = { contents: `export * from '${source}';`, resolveDir: root };
    const { outputFiles } = buildSync({ ...BUNDLE_OPTIONS, stdin, minify: true, define: OWN_PLACE });
    return { path, contents: outputFiles[0]!.contents };
  });
  const manifest = JSON.stringify({ imports: { '#content': './content.js', '#cmaps': './cmaps.br' } });
  const cmaps = { path: 'node_modules/dragline/cmaps.br', contents: readFileSync(locate('#cmaps')) };
  return (name) => [
    ...parts.filter(({ path }) => path !== PARTS.unpdf || !READ_NO_PDF.includes(name)),
    ...(READ_NO_PDF.includes(name) ? [] : [cmaps]),
    { path: 'node_modules/dragline/package.json', contents: manifest },
  ];
}
