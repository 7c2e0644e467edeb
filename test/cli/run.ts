import { Readable } from 'node:stream';
import { transformSync } from 'esbuild';
import { onTestFinished, vi } from 'vitest';
import { main } from '../../lib/cli/main.ts';
import { tempFolder } from '../support/folder.ts';

/** Makes a folder with these files the current one, until the test ends. */
export function enterFolder(files: Record<string, string | Uint8Array> = {}): string {
  // esbuild's process stays in the folder where it started, so it must not start in one that will be removed.
  transformSync('');
  const [before, folder] = [process.cwd(), tempFolder(files)];
  process.chdir(folder);
  onTestFinished(() => process.chdir(before));
  return folder;
}

/** What `act` writes to stdout and stderr. */
export async function captured<T>(act: () => T | Promise<T>) {
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((data, done?: any) => {
      chunks[name].push(Buffer.from(data));
      done?.();
      return true;
    }),
  );
  try {
    const code = await act();
    const bytes = Buffer.concat(chunks.stdout);
    return { code, bytes, stdout: bytes.toString(), stderr: Buffer.concat(chunks.stderr).toString() };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** Runs a command in this process. One that runs a local crawl needs the built command line instead. */
export function run(...args: string[]) {
  return captured(() => main(args));
}

export function runWithInput(input: string | Uint8Array, ...args: string[]) {
  const stdin = vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([Buffer.from(input)]) as any);
  return run(...args).finally(() => stdin.mockRestore());
}

/** The source of a spider named `books`, with these further properties. */
export function spiderSource(
  properties: string,
  parse = `yield Book({ title: response.css('title::text').get('') });`,
) {
  return `import { defineItem, defineSpider, z } from 'dragline';
const Book = defineItem('books', { title: z.string() });
export default defineSpider({
  name: 'books', items: [Book], ${properties}
  callbacks: {
    *parse(response) { ${parse}
      yield* response.followAll(response.css('a'), 'parse');
    },
  },
});`;
}
