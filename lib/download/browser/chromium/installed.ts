import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { UsageError } from '../../../base/errors.ts';
import type { ResolvedSettings } from '../../../model/settings/settings.ts';
import type { Browser } from '../../../worker/browser.ts';

const NAMES = ['google-chrome', 'google-chrome-stable', 'chromium', 'chromium-browser', 'microsoft-edge', 'msedge'];
const MAC_APPS = ['Google Chrome', 'Chromium', 'Microsoft Edge'];
const WINDOWS_PROGRAMS = ['Google/Chrome/Application/chrome.exe', 'Microsoft/Edge/Application/msedge.exe'];

function usualPlaces(): string[] {
  const { env, platform } = process;
  const under = (folders: (string | undefined)[], files: string[]): string[] =>
    files.flatMap((file) => folders.flatMap((folder) => (folder ? join(folder, file) : [])));
  if (platform === 'win32')
    return under([env.LOCALAPPDATA, env.PROGRAMFILES, env['PROGRAMFILES(X86)']], WINDOWS_PROGRAMS);
  const apps = platform === 'darwin' ? MAC_APPS.map((app) => `${app}.app/Contents/MacOS/${app}`) : [];
  return [
    ...under(['/Applications', join(homedir(), 'Applications')], apps),
    ...under(env.PATH?.split(delimiter) ?? [], NAMES),
  ];
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The program that the setting or the environment variable `BROWSER_PATH` names, or else one in a usual place. */
export function findBrowser({ browserPath }: Pick<ResolvedSettings, 'browserPath'>): string {
  const named = browserPath || process.env.BROWSER_PATH;
  const found = (named ? [named] : usualPlaces()).find(isProgram);
  if (found) return found;
  throw new UsageError(
    named
      ? `BROWSER_PATH is ${named}, which is not a program. Set it to the program of Chrome, Chromium or Edge.`
      : 'Rendering needs a browser: install Chrome, Chromium (as by "apt install chromium") or Edge, or set BROWSER_PATH.',
  );
}

/** The browser of this machine. Nothing of it is loaded until a page is rendered. */
export function installedBrowser(): Browser {
  let loaded: Promise<Pick<Browser, 'render' | 'close'>> | undefined;
  const load = async (): NonNullable<typeof loaded> =>
    new (await import('./tabs.ts')).Tabs(async (settings) => ({ path: findBrowser(settings) }));
  return {
    check: (settings) => void findBrowser(settings),
    render: async (visit) => (await (loaded ??= load())).render(visit),
    close: async () => (await loaded)?.close(),
  };
}
