import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import chromium from '@sparticuz/chromium';
import type { Browser } from '../../../worker/browser.ts';
import type { Program } from './launch.ts';
import { Tabs } from './tabs.ts';

/** The package suggests these, and they would switch off the same-origin rules. */
const UNSAFE_ARGS = ['--disable-web-security', '--allow-running-insecure-content'];

/**
 * Gives a script that becomes the program at `path`, with core dumps off. Lambda writes them to /tmp, where a few would
 * leave no room for the next browser, and Node cannot set a child's limits.
 */
export function withoutCoreDumps(path: string): string {
  const script = `${path}.sh`;
  writeFileSync(script, '#!/bin/sh\nulimit -c 0\nexec "${0%.sh}" "$@"\n', { mode: 0o755 });
  return script;
}

async function unpack(folder: string): Promise<Program> {
  // The temporary folder outlasts a function that is killed, and the package would take half a program for a whole one.
  const mark = join(tmpdir(), 'chromium.whole');
  if (!existsSync(mark)) rmSync(join(tmpdir(), 'chromium'), { force: true });
  const path = await chromium.executablePath(folder);
  writeFileSync(mark, '');
  // The package's own list looks for its fonts in /tmp, wherever it has put them, and with no font Chromium crashes.
  const fonts = join(tmpdir(), 'fonts');
  const folders = `<dir>${fonts}</dir><dir>/opt/fonts</dir><cachedir>${fonts}-cache</cachedir>`;
  writeFileSync(join(fonts, 'fonts.conf'), `<fontconfig>${folders}</fontconfig>`);
  const { LD_LIBRARY_PATH, FONTCONFIG_PATH = fonts } = process.env;
  const args = chromium.args.filter((arg) => !UNSAFE_ARGS.includes(arg));
  return { path: withoutCoreDumps(path), args, env: { LD_LIBRARY_PATH, FONTCONFIG_PATH }, isSingleProcess: true };
}

/** The Chromium that is packed in `folder` of the render function. It is unpacked when the first page needs it. */
export function packedBrowser(folder: string): Browser {
  let program: Promise<Program> | undefined;
  const tabs = new Tabs(() => {
    program ??= unpack(folder);
    program.catch(() => (program = undefined));
    return program;
  });
  return { check() {}, render: (visit) => tabs.render(visit), close: () => tabs.close() };
}
