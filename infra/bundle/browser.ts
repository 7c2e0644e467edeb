import { cpSync, existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { UsageError } from '../../lib/base/errors.ts';
import { CHROMIUM_FOLDER } from '../../lib/runtime/aws/config.ts';

/** It reads its own files by their paths, so it is copied and not bundled. */
export const DRIVER = 'playwright-core';
const CHROMIUM = '@sparticuz/chromium';
/** The driver's declarations, installers and graphical tools. */
const UNUSED = /^(?:types|bin|lib[\\/]vite)$/;

function installed(name: string): string {
  const folders = createRequire(import.meta.url).resolve.paths(name) ?? [];
  const found = folders.map((folder) => join(folder, name)).find(existsSync);
  if (found) return found;
  throw new UsageError(`"render" needs the package ${name}, which is not installed. Run: npm install ${name}`);
}

/** Puts Chromium, still compressed, and its driver in the render function's folder. */
export function addBrowser(folder: string): void {
  cpSync(join(installed(CHROMIUM), 'bin'), join(folder, CHROMIUM_FOLDER), { recursive: true, dereference: true });
  const driver = installed(DRIVER);
  cpSync(driver, join(folder, 'node_modules', DRIVER), {
    recursive: true,
    dereference: true,
    filter: (path) => !UNUSED.test(relative(driver, path)),
  });
}
