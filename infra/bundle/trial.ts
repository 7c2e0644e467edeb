import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, sep } from 'node:path';
import { UsageError } from '../../lib/base/errors.ts';
import { cannotBundle, type Packages } from './packages.ts';

const LIMIT_MS = 300_000;
const LAMBDA_FLAGS = ['--no-experimental-require-module', '--no-experimental-detect-module'];

/** Runs in a process of its own, and tells on descriptor 3 what it is loading and what that threw. */
const SCRIPT = `
const { writeSync } = require('node:fs');
const { absent, bundles, probes, required } = JSON.parse(process.argv[1]);
const tell = (news) => writeSync(3, JSON.stringify(news) + '\\n');
async function load(kind, name, act) {
  tell({ kind, name });
  try {
    return await act();
  } catch (error) {
    const message = String(error?.message ?? error).split('\\n')[0];
    if (/MODULE_NOT_FOUND/.test(error?.code) && absent.some((name) => message.includes("'" + name))) return;
    tell({ kind, name, message, code: error?.code, path: error?.path });
    process.exit(1);
  }
}
(async () => {
  globalThis[Symbol.for('dragline')] = require(bundles[0] + '/node_modules/dragline');
  for (const [name, path] of probes) await load('package', name, () => import('./' + path));
  // Its other errors may be ones that the code expects and catches.
  const requireNow = (name) => {
    try {
      require(name);
    } catch (error) {
      if (error?.code === 'ERR_REQUIRE_ESM') throw error;
    }
  };
  for (const name of required) await load('package', name, () => requireNow(name));
  const projects = [];
  for (const bundle of bundles) projects.push(await load('bundle', bundle, () => require(bundle + '/index.js').project));
  for (const [name, act] of projects[0]?.unloaded ?? []) await load('spider', name, act);
  process.exit(0);
})();
// What waits for ever must not pass for loaded.
process.exitCode = 1;
process.on('unhandledRejection', () => {});
`;

interface News {
  readonly kind: 'package' | 'bundle' | 'spider';
  readonly name: string;
  readonly message?: string;
  readonly code?: string;
  readonly path?: string;
}

function faultOf(
  { kind, name, message = 'It ended or hung the process.', code, path }: News,
  root: string,
): UsageError {
  const why = message.replaceAll(root + sep, '');
  if (code === 'ERR_REQUIRE_ESM') {
    return new UsageError(
      `${name} needs require() to load an ES module, which Lambda does not allow. ${why}\n` +
        'Load that module with import, or take it out of "externals" so that it is bundled.',
    );
  }
  if (kind === 'package') return cannotBundle(name, `Once bundled, it does not load: ${why}`);
  const subject = kind === 'spider' ? `Spider ${name}` : "The project's config";
  const file = path && basename(path);
  const remedy =
    code === 'ENOENT' && file
      ? `\nPut the file in the folder of spiders and read it by new URL('./${file}', import.meta.url), or import it: ` +
        `import data from './${file}' with { type: '${file.endsWith('.json') ? 'json' : 'text'}' };`
      : '';
  return new UsageError(`${subject} loads here, but not from a function's bundle. ${why}${remedy}`);
}

/**
 * Loads each bundle as Lambda will, and every package and spider once, so that what cannot load fails the synthesis and
 * not the first crawl. It works on a copy, as Node would find the project's `node_modules` above the original.
 */
export function tryBundles(
  folder: string,
  names: readonly string[],
  { leftOut, nodePaths, probes, required }: Packages,
  environment: Readonly<Record<string, string>>,
): void {
  const copy = mkdtempSync(join(tmpdir(), 'dragline-'));
  try {
    for (const name of names) cpSync(join(folder, name), join(copy, name), { recursive: true });
    // What a layer is to hold is stood in for by the installed package. If there is none, it is taken on trust.
    const absent = leftOut.filter((name) => {
      const installed = nodePaths.map((path) => join(path, name)).find(existsSync);
      if (installed === undefined) return true;
      mkdirSync(dirname(join(copy, 'node_modules', name)), { recursive: true });
      symlinkSync(installed, join(copy, 'node_modules', name), 'junction');
      return false;
    });
    const bundles = names.map((name) => join(copy, name));
    const { status, output, error } = spawnSync(
      process.execPath,
      [...LAMBDA_FLAGS, '-e', SCRIPT, JSON.stringify({ absent, bundles, probes, required })],
      {
        cwd: bundles[0],
        env: { ...process.env, NODE_PATH: '', NODE_OPTIONS: '', ...environment },
        stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
        timeout: LIMIT_MS,
        maxBuffer: Infinity,
      },
    );
    if (status === 0) return;
    const last = output?.[3]?.toString().trim().split('\n').at(-1);
    throw last
      ? faultOf(JSON.parse(last) as News, bundles[0]!)
      : (error ?? new Error('The bundles could not be tried.'));
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
