import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { UsageError } from '../../lib/base/errors.ts';
import { PACKAGES_FILE } from '../../lib/project/bundled.ts';
import { cannotBundle, type Packages } from './packages.ts';

const LIMIT_MS = 300_000;

/** Runs in a process of its own, and tells on descriptor 3 what it is loading and what that threw. */
const SCRIPT = `
const { writeSync } = require('node:fs');
const { absent, bundles } = JSON.parse(process.argv[1]);
const tell = (news) => writeSync(3, JSON.stringify(news) + '\\n');
function load(kind, name, act) {
  tell({ kind, name });
  try {
    return act();
  } catch (error) {
    const message = String(error?.message ?? error).split('\\n')[0];
    if (error?.code === 'MODULE_NOT_FOUND' && absent.some((name) => message.includes("'" + name))) return;
    tell({ kind, name, message, code: error?.code, path: error?.path });
    process.exit(1);
  }
}
for (const [name, act] of Object.entries(require(bundles[0] + '/${PACKAGES_FILE}'))) load('package', name, act);
const [first] = bundles.map((bundle) => load('bundle', bundle, () => require(bundle + '/index.js')));
for (const [name, act] of first?.project.unloaded ?? []) load('spider', name, act);
process.exit(0);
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
  const why = message.replaceAll(`${root}/`, '');
  if (kind === 'package') return cannotBundle(name, `Once bundled, it does not load: ${why}`);
  const subject = kind === 'spider' ? `Spider ${name}` : "The project's config";
  const file = path?.split('/').at(-1);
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
  { leftOut, nodePaths }: Packages,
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
    const { status, output, error } = spawnSync(process.execPath, ['-e', SCRIPT, JSON.stringify({ absent, bundles })], {
      cwd: bundles[0],
      env: { ...process.env, NODE_PATH: '', NODE_OPTIONS: '', ...environment },
      stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
      timeout: LIMIT_MS,
      maxBuffer: Infinity,
    });
    if (status === 0) return;
    const last = output?.[3]?.toString().trim().split('\n').at(-1);
    throw last
      ? faultOf(JSON.parse(last) as News, bundles[0]!)
      : (error ?? new Error('The bundles could not be tried.'));
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}
