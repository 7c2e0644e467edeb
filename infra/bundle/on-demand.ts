import { readFileSync } from 'node:fs';
import { buildSync } from 'esbuild';
import { locate } from '../../lib/base/on-demand.ts';
import { BUNDLE_OPTIONS } from './packages.ts';

/** The libraries that `onDemand` may load in a function. Each is a file apart, which a cold start does not read. */
const LIBRARIES = ['acorn', 'chrono-node', 'fflate', 'jschardet', 'marked', 'numfmt'];

/** `onDemand` needs only a place in the bundle to resolve from. */
export const OWN_PLACE = { 'import.meta.url': '__filename' };

/** These never hold a response, so they go without the PDF reader, which is as large as all the rest. */
const READ_NO_PDF: readonly string[] = ['control', 'pipeline'];

/** For each function, the parts of Dragline that are loaded when first used. `root` is the folder of `lib/`. */
export function onDemandFiles(root: string): (name: string) => { path: string; contents: Uint8Array | string }[] {
  const file = (name: string, contents: Uint8Array | string) => ({ path: `node_modules/dragline/${name}`, contents });
  const library = (name: string) => file(`on-demand/${name}.cjs`, readFileSync(locate(`#${name}`)));
  const stdin = { contents: `export * from './lib/content/on-demand/tools';`, resolveDir: root };
  const { outputFiles } = buildSync({ ...BUNDLE_OPTIONS, stdin, minify: true, define: OWN_PLACE });
  const forAll = [
    file('package.json', JSON.stringify({ imports: { '#cmaps': './cmaps.br', '#*': './on-demand/*.cjs' } })),
    file('on-demand/content.cjs', outputFiles[0]!.contents),
    ...LIBRARIES.map(library),
  ];
  const forPdf = [library('unpdf'), file('cmaps.br', readFileSync(locate('#cmaps')))];
  return (name) => (READ_NO_PDF.includes(name) ? forAll : [...forAll, ...forPdf]);
}
