import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { defineCommand } from '../command.ts';
import { spiderInputOptions, spiderOption } from '../options.ts';
import { note, print, write } from '../terminal.ts';

export default defineCommand({
  summary: 'Download one URL as a crawl would, and print its body',
  description:
    'It goes through the downloader middleware, so robots.txt, redirects and retries apply. A status of 400 or more exits with 1.',
  positionals: ['<URL>'],
  options: {
    headers: { type: 'boolean', help: 'Print the status, final URL and headers instead.' },
    save: { type: 'string', value: 'FILE', help: 'Save the page instead, for loadPage of dragline/testing.' },
    ...spiderOption,
    ...spiderInputOptions,
  },
  examples: ['dragline fetch https://example.com/', 'dragline fetch https://example.com/ --save test/home.page'],
  async run({ headers, save, ...options }, [url = '']) {
    const response = await (await import('../visit.ts')).downloadPage(url, options);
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
    // A pipe gets the very bytes, and a terminal what they spell in the page's encoding.
    if (!headers && save === undefined)
      await (process.stdout.isTTY ? print(response.text.trimEnd()) : write(response.body));
    if (response.status < 400) return 0;
    note(`${response.url} answered with status ${response.status}.`, 'red');
    return 1;
  },
});
