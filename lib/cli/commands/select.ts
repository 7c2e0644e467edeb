import { UsageError } from '../../base/errors.ts';
import { RequestError } from '../../model/request/errors.ts';
import { defineCommand } from '../input/command.ts';
import { settingOption } from '../input/options.ts';
import { Failed } from '../output/explain.ts';
import { note, print } from '../output/terminal.ts';

export default defineCommand({
  summary: 'Print what a CSS or XPath query matches in a page',
  description:
    'The page is a URL, an HTML or XML file, a page saved by "fetch --save", or - for stdin. A status of 400 or more exits with 1.',
  positionals: ['<URL|FILE>'],
  options: {
    css: { type: 'string', value: 'QUERY', help: 'A CSS selector, which may end in ::text or ::attr(name).' },
    xpath: { type: 'string', value: 'QUERY', help: 'An XPath 1.0 expression.' },
    json: { type: 'boolean', help: 'Print one JSON array of strings.' },
    parser: {
      type: 'string',
      value: 'PARSER',
      choices: ['default', 'html5'],
      default: 'default',
      help: 'html5 builds the tree that a browser does.',
    },
    ...settingOption,
  },
  examples: [
    "dragline select https://example.com/ --css 'h1::text'",
    "dragline select page.html --xpath '//a/@href' --json",
  ],
  async run({ css, xpath, json, parser, set }, [source = '']) {
    if ((css === undefined) === (xpath === undefined))
      throw new UsageError('Give either --css QUERY or --xpath QUERY.');
    const response = (await (await import('../pages/select-source.ts')).loadSource(source, set)).replace({ parser });
    let matches: string[];
    try {
      matches = (css === undefined ? response.xpath(xpath!) : response.css(css)).getAll();
    } catch (error) {
      throw error instanceof RequestError ? new Failed(error.message) : error;
    }
    if (json) await print(JSON.stringify(matches));
    else if (matches.length > 0) await print(matches.join('\n'));
    else note('Nothing matches.', 'dim');
    if (response.status < 400) return 0;
    note(`${response.url} answered with status ${response.status}.`, 'red');
    return 1;
  },
});
