import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser as Chromium } from 'playwright-core';
import { toError } from '../../../base/errors.ts';
import { RequestError } from '../../../model/request/errors.ts';
import type { Log } from '../../../spider/context.ts';

/** A browser's program, and what it needs to run where it is. */
export interface Program {
  readonly path: string;
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** It runs all its pages in one process, with no sandbox. So it can hold only one context, and ends with it. */
  readonly isSingleProcess?: boolean;
}

/** Chromium would otherwise go straight to loopback and link-local addresses. */
export const NO_BYPASS = '<-loopback>';

const DISABLED_FEATURES = [
  // Parts of the window that are web pages themselves. Each costs a process, though nobody sees it.
  'InitialWebUI PreloadTopChromeWebUI WebUIOmniboxAimPopup WebUIOmniboxFullPopup WebUIOmniboxPopup WebUIReloadButton',
  // A tab keeps its process and its frame from page to page.
  'RenderDocument SpareRendererForSitePerProcess',
  // Chromium reads only the last such list, so Playwright's own is repeated.
  'AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose',
  'HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay MediaRouter NetworkTimeServiceQuerying OptimizationHints',
  'PaintHolding PreconnectToSearch SuppressFullscreenFromUnfocusedView TcpPortRandomizationWin',
  'ThirdPartyStoragePartitioning msEdgeUpdateLaunchServicesPreferredVersion msForceBrowserSignIn',
].flatMap((names) => names.split(' '));

const ARGS = [
  `--disable-features=${DISABLED_FEATURES.join()}`,
  // Each context has a proxy of ours. What the browser asks for on its own account goes to a name that does not resolve.
  '--proxy-server=http://nowhere.invalid',
  `--proxy-bypass-list=${NO_BYPASS}`,
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  // No proxy sees UDP.
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--disable-quic',
];

const LAUNCH_TIMEOUT_MS = 60_000;

/** The programs that were seen not to start in their sandbox. */
const unsandboxed = new Set<string>();

/** Nothing of ours, such as credentials or secrets, but what the system needs to start a program. */
function environment({ env }: Program, home: string): Record<string, string | undefined> {
  const folder = tmpdir();
  return { HOME: home, TMPDIR: folder, TEMP: folder, SYSTEMROOT: process.env.SYSTEMROOT, ...env };
}

/** Starts a browser. It is driven through a pipe and ends when that closes, so not even a SIGKILL leaves it behind. */
export async function launch(program: Program, log: Log): Promise<Chromium> {
  const { chromium } = await import('playwright-core');
  const start = async (chromiumSandbox: boolean): Promise<Chromium> => {
    // It reads settings and certificates from its home, which must be neither the user's nor open to other users.
    const home = await mkdtemp(join(tmpdir(), 'dragline-browser-'));
    const removeHome = (): void => void rm(home, { recursive: true, force: true }).catch(() => {});
    const starting = chromium.launch({
      executablePath: program.path,
      args: [...(program.args ?? []), ...ARGS],
      ignoreDefaultArgs: ['--disable-popup-blocking'],
      env: environment(program, home),
      chromiumSandbox,
      timeout: LAUNCH_TIMEOUT_MS,
      // Ctrl-C is the crawl's to handle.
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    });
    starting.then((browser) => browser.on('disconnected', removeHome), removeHome);
    return starting;
  };
  try {
    // Chromium refuses its sandbox to root.
    if (program.isSingleProcess || process.getuid?.() === 0 || unsandboxed.has(program.path)) return await start(false);
    return await start(true).catch((error: unknown) => {
      if (!/sandboxing failed|no usable sandbox|SUID sandbox|move to new namespace/i.test(toError(error).message))
        throw error;
      log.warning("This system does not let the browser's sandbox run, so pages are rendered without it.");
      unsandboxed.add(program.path);
      return start(false);
    });
  } catch (cause) {
    const { message } = toError(cause);
    const detail = /\[err\] (.*(?:error|fatal).*)/i.exec(message)?.[1] ?? message.split('\n', 1)[0];
    throw new RequestError('browser crashed', `${program.path} did not start. ${detail}`, { retryable: true, cause });
  }
}
