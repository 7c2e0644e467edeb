import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { RequestError } from '../../model/request/errors.ts';
import type { Response } from '../../spider/response/response.ts';
import { defineCommand } from '../input/command.ts';
import { archiveOptions, spiderInputOptions, spiderOption } from '../input/options.ts';
import { Failed } from '../output/explain.ts';
import { note, print, write } from '../output/terminal.ts';

async function printMarkdown(response: Response): Promise<void> {
  try {
    const { markdown } = response.content();
    if (markdown === null) note(`${response.url} has no text to show.`, 'yellow');
    else await print(markdown);
  } catch (error) {
    throw error instanceof RequestError ? new Failed(error.message) : error;
  }
}

export default defineCommand({
  summary: 'Download one URL as a crawl would, and print its body',
  description:
    'It goes through the downloader middleware, so robots.txt, redirects and retries apply. A status of 400 or more exits with 1.',
  positionals: ['<URL>'],
  options: {
    headers: { type: 'boolean', help: 'Print the status, final URL and headers instead.' },
    markdown: { type: 'boolean', help: 'Print the main content of the page or document as Markdown instead.' },
    save: { type: 'string', value: 'FILE', help: 'Save the page instead, for loadPage of dragline/testing.' },
    ...spiderOption,
    ...spiderInputOptions,
    ...archiveOptions,
  },
  examples: ['dragline fetch https://example.com/', 'dragline fetch https://example.com/ --save test/home.page'],
  async run({ headers, markdown, save, ...options }, [url = '']) {
    const response = await (await import('../pages/visit.ts')).downloadPage(url, options);
    if (headers) {
      const lines = Object.entries(response.headers).flatMap(([name, values]) =>
        values.split('\n').map((value) => `${name}: ${value}`),
      );
      await print([`${response.status} ${response.url}`, ...lines].join('\n'));
    }
    if (save !== undefined) {
      mkdirSync(dirname(save), { recursive: true });
      (await import('../../testing/saved-page.ts')).savePage(save, response);
      note(`Saved ${response.url} as ${save}.`);
    }
    if (markdown) await printMarkdown(response);
    // A pipe gets the very bytes, and a terminal what they spell in the page's encoding.
    if (!headers && !markdown && save === undefined)
      await (process.stdout.isTTY ? print(response.text.trimEnd()) : write(response.body));
    if (response.status < 400) return 0;
    note(`${response.url} answered with status ${response.status}.`, 'red');
    return 1;
  },
});
