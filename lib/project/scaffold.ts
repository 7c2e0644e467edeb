import { execSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { toError, UsageError } from '../base/errors.ts';
import { type Manifest, OWN_MANIFEST, PACKAGE_ROOT } from './package.ts';

const TEMPLATE = join(PACKAGE_ROOT, 'templates/project');
/** A new project gets the versions that Dragline itself is tested with. */
const TOOLS = ['@types/node', 'aws-cdk', 'aws-cdk-lib', 'constructs', 'typescript', 'vitest'];
/** Files that many folders have already. The user's own stay. */
const KEPT = ['.gitignore', 'AGENTS.md'];
const TEST_SCRIPT = 'tsc && vitest run';

/** The stack is named after the folder, so that two projects in one account do not replace each other. */
export function stackNameOf(folder: string): string {
  const words = basename(resolve(folder)).match(/[A-Za-z][A-Za-z\d]*/g) ?? ['Dragline'];
  return words
    .map((word) => word[0]!.toUpperCase() + word.slice(1))
    .join('')
    .slice(0, 100);
}

/** Dragline is in no registry, so a project that does not have it yet gets this very copy as a tarball. */
function vendorDragline(folder: string): string {
  const copy = mkdtempSync(join(tmpdir(), 'dragline-'));
  try {
    for (const name of [...OWN_MANIFEST.files, 'LICENSE'])
      cpSync(join(PACKAGE_ROOT, name), join(copy, name), { recursive: true });
    // With its scripts, packing would try to build it again from source that is not there.
    writeFileSync(join(copy, 'package.json'), JSON.stringify({ ...OWN_MANIFEST, scripts: undefined }));
    const tarball = execSync('npm pack --silent', { cwd: copy, encoding: 'utf8' }).trim();
    cpSync(join(copy, tarball), join(folder, 'vendor', tarball));
    return `file:vendor/${tarball}`;
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}

function readManifest(path: string): Manifest {
  try {
    return existsSync(path) ? (JSON.parse(readFileSync(path, 'utf8')) as Manifest) : {};
  } catch (error) {
    throw new UsageError(`${path} cannot be read: ${toError(error).message}`);
  }
}

/** What the project's package.json already says is kept. */
function completeManifest(folder: string, given: Manifest): object {
  const declared = { ...given.devDependencies, ...given.dependencies };
  const tools = TOOLS.filter((name) => !declared[name]).map((name) => [name, OWN_MANIFEST.devDependencies[name]]);
  const hasTest = given.scripts?.test !== undefined && !given.scripts.test.includes('no test specified');
  return {
    private: true,
    ...given,
    type: 'module',
    scripts: { ...given.scripts, ...(!hasTest && { test: TEST_SCRIPT }) },
    dependencies: { ...given.dependencies, ...(!declared.dragline && { dragline: vendorDragline(folder) }) },
    devDependencies: { ...(Object.fromEntries(tools) as object), ...given.devDependencies },
  };
}

/** Writes a new project into the folder and gives its files' names. It writes nothing if one of them is there already. */
export function scaffold(folder: string): string[] {
  const files = readdirSync(TEMPLATE, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    // A leading _ hides a file from npm and the compiler while it is a template.
    .map((source) => ({ source, name: relative(TEMPLATE, source).replace(/^_/, '') }))
    .filter(({ name }) => !KEPT.includes(name) || !existsSync(join(folder, name)));
  const taken = files.find(({ name }) => existsSync(join(folder, name)));
  if (taken)
    throw new UsageError(
      `${join(folder, taken.name)} already exists. Run init in a new folder, as in: dragline init my-crawler`,
    );
  const manifest = join(folder, 'package.json');
  const completed = completeManifest(folder, readManifest(manifest));
  for (const { source, name } of files) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), readFileSync(source, 'utf8').replace('ExampleStack', stackNameOf(folder)));
  }
  writeFileSync(manifest, `${JSON.stringify(completed, null, 2)}\n`);
  return [...files.map(({ name }) => name), 'package.json'];
}
