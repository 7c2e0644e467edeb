import { statSync } from 'node:fs';
import { dirname, isAbsolute, posix, relative, resolve, sep } from 'node:path';
import { UsageError } from '../../lib/base/errors.ts';
import type { CompiledFile } from '../../lib/project/compile.ts';
import { filesUnder, isSourceFile } from '../../lib/project/source-files.ts';

/** The signs, in compiled code, that a file reads others or works out their paths. */
const READS_FILES = /"(?:node:)?fs(?:\/promises)?"|\b__meta\b/;
/** A string, or the start of a template, that could be a path. */
const PATH = /"([^"\n]{1,300})"|`([^`$\n]{1,300})(`|\$)/g;

/** Where a file is in a bundle, whose root stands for the project's folder. Lambda starts a function there. */
export function placeOf(file: string): string {
  return relative('.', file)
    .split(sep)
    .map((part) => (part === '..' ? '__' : part.replace(/^([a-z]):$/i, '__$1')))
    .join('/');
}

function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  // On Windows there is none to another drive.
  return !isAbsolute(way) && way.split(sep)[0] !== '..';
}

/** A path may be from the file's folder or the project's, or be joined to one between them. */
function startingPoints(file: string): string[] {
  const folders = [dirname(file)];
  while (folders.at(-1) !== resolve('.') && isWithin('.', folders.at(-1)!)) folders.push(dirname(folders.at(-1)!));
  return folders;
}

function pathsIn(code: string): Set<string> {
  const paths = Array.from(code.matchAll(PATH), ([, text, start, end]) =>
    // Of a template that goes on, only the folder is known.
    end === '$' ? start!.slice(0, start!.lastIndexOf('/') + 1) : (text ?? start!),
  );
  return new Set(paths.filter((path) => path && !isAbsolute(path) && !/\0|node_modules|(?:^|\/)\.\w/.test(path)));
}

function kindOf(path: string): 'file' | 'folder' | undefined {
  try {
    return statSync(path).isDirectory() ? 'folder' : 'file';
  } catch {
    return undefined;
  }
}

function refuse(source: string, data: string): never {
  const path = relative(dirname(source), data).replaceAll('\\', '/');
  const type = data.endsWith('.json') ? 'json' : 'text';
  throw new UsageError(
    `${relative('.', source)} reads ${relative('.', data)}, which cannot have that path in a function. Import it: ` +
      `import data from '${path.startsWith('.') ? path : `./${path}`}' with { type: '${type}' };`,
  );
}

function* namedBy({ file, code }: CompiledFile, outdir: string): Generator<string> {
  const body = code.replace(/^const __meta = .*/m, '');
  if (!READS_FILES.test(body)) return;
  for (const path of pathsIn(body.replace(/(?:\bfrom |^import |\b(?:import|require)\()"[^"]*"/gm, ''))) {
    for (const folder of startingPoints(file)) {
      const named = resolve(folder, path);
      const kind = kindOf(named);
      // A path such as ".." names no data, and all of the project is no part of a function.
      if (!kind || isWithin(named, '.') || isWithin(named, outdir)) continue;
      const from = posix.dirname(placeOf(file));
      const isReachable = posix.join(from, relative(dirname(file), named).replaceAll('\\', '/')) === placeOf(named);
      if (!isReachable || placeOf(named) === 'package.json') refuse(file, named);
      yield* kind === 'file' ? [named] : filesUnder(named);
    }
  }
}

/**
 * The files that the user's code may read: all in the folder of spiders, and each file or folder that is named in a
 * source file which reads files. Hidden files, such as `.env`, never are.
 */
export function dataFiles(sources: readonly CompiledFile[], folder: string | undefined, outdir: string): string[] {
  const beside = folder === undefined || isWithin(folder, outdir) ? [] : filesUnder(resolve(folder));
  const named = sources.flatMap((source) => [...namedBy(source, outdir)]);
  return [...new Set([...beside, ...named])].filter((file) => !isSourceFile(file));
}
