import { createInterface } from 'node:readline';
import { inspect } from 'node:util';
import { runInThisContext } from 'node:vm';
import { toError } from '../../base/errors.ts';
import type { Request } from '../../model/request/request.ts';
import { defineCommand } from '../input/command.ts';
import { archiveOptions, spiderInputOptions, spiderOption } from '../input/options.ts';
import { Failed } from '../output/explain.ts';
import { note, print, printable } from '../output/terminal.ts';
import type { Visit } from '../pages/visit.ts';

const GUIDE = `  response          the page, as in response.css('title::text').get()
  await fetch(url)  go to another URL, which may be relative, or make a request
  request, settings, spider
Ctrl-D leaves.`;

/** Sets the shell's globals, and gives its `fetch`. */
function furnish({ ctx: { spider, settings }, download }: Visit): (to: string | Request) => Promise<void> {
  let base: string | undefined;
  async function fetch(to: string | Request): Promise<void> {
    const request = typeof to === 'string' ? { url: URL.parse(to, base)?.href ?? to } : to;
    const response = await download(request);
    base = response.url;
    Object.assign(globalThis, { request, response });
    note(`${response.status} ${response.url}`, response.status < 400 ? 'green' : 'yellow');
  }
  Object.assign(globalThis, { spider, settings, fetch, request: undefined, response: undefined });
  return fetch;
}

async function evaluate(code: string): Promise<void> {
  let value: unknown;
  try {
    // A script cannot await, but its value is awaited here.
    value = await runInThisContext(code.replace(/^\s*await\s/, ''));
  } catch (error) {
    throw new Failed(String(toError(error)));
  }
  if (value !== undefined)
    await print(
      typeof value === 'string' ? value : inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null }),
    );
}

async function interact(): Promise<void> {
  note(GUIDE, 'dim');
  const { start, writer } = await import('node:repl');
  const shell = start({
    useGlobal: true,
    ignoreUndefined: true,
    // The stack of a mistyped selector is all Dragline's, and would push the page's lines off the screen.
    writer: (value) =>
      printable(value instanceof Error ? String(value) : inspect(value, { ...writer.options, colors: false })),
  });
  await new Promise((left) => shell.once('exit', left));
}

export default defineCommand({
  summary: 'Try selectors on a page in a JavaScript prompt',
  description: 'It has response, request, settings, spider and fetch(url). Piped input is run a line at a time.',
  positionals: ['[URL]'],
  options: {
    code: { type: 'string', short: 'c', value: 'CODE', help: 'Print the value of this code, and leave.' },
    ...spiderOption,
    ...spiderInputOptions,
    ...archiveOptions,
  },
  examples: [
    'dragline shell https://example.com/',
    `dragline shell https://example.com/ -c "response.css('h1::text').get()"`,
  ],
  async run({ code, ...options }, [url]) {
    await (
      await import('../pages/visit.ts')
    ).withVisit(options, async (visit) => {
      const fetch = furnish(visit);
      if (url !== undefined) await fetch(url);
      if (code !== undefined) return evaluate(code);
      if (process.stdin.isTTY) return interact();
      for await (const line of createInterface(process.stdin)) await evaluate(line);
    });
  },
});
