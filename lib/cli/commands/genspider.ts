import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../base/errors.ts';
import { PACKAGE_ROOT } from '../../project/package.ts';
import { defineCommand } from '../input/command.ts';
import { checkSpiderName } from '../input/spider-name.ts';
import { literal } from '../output/literal.ts';
import { note, print, write } from '../output/terminal.ts';

const TEMPLATES = ['basic', 'crawl', 'xmlfeed', 'csvfeed', 'sitemap'] as const;

function readTemplate(name: string): string {
  return readFileSync(join(PACKAGE_ROOT, 'templates/spiders', `${name}.ts`), 'utf8');
}

function fillTemplate(template: string, name: string, domain: string): string {
  checkSpiderName(name);
  const url = URL.parse(domain.includes('://') ? domain : `https://${domain}`);
  if (!url?.protocol.startsWith('http'))
    throw new UsageError(`"${domain}" is neither a domain nor an http or https URL.`);
  const startUrl = (path: string): string => (url.href === `${url.origin}/` ? url.origin + path : url.href);
  // One pass, so that nothing put in is taken for a placeholder.
  return template.replace(
    /'(https:\/\/example\.com|example\.com|example_|example)([^']*)'/g,
    (_, placeholder: string, rest: string) => {
      if (placeholder === 'example') return literal(name);
      if (placeholder === 'example_') return literal(`${name.toLowerCase().replaceAll('-', '_')}_${rest}`);
      return literal(placeholder === 'example.com' ? url.host.replace(/^www\./, '') : startUrl(rest));
    },
  );
}

export default defineCommand({
  summary: 'Write a new spider in spiders/ from a template',
  description: 'DOMAIN may be a whole URL, which then is the start URL.',
  positionals: ['[NAME]', '[DOMAIN]'],
  options: {
    template: {
      type: 'string',
      short: 't',
      value: 'TEMPLATE',
      choices: TEMPLATES,
      default: 'basic',
      help: 'The kind of spider.',
    },
    list: { type: 'boolean', short: 'l', help: 'List the templates.' },
    dump: { type: 'string', short: 'd', value: 'TEMPLATE', choices: TEMPLATES, help: 'Print a template.' },
  },
  examples: ['dragline genspider -t crawl books books.example'],
  async run({ template, list, dump }, [name, domain]) {
    if (list) return print(TEMPLATES.join('\n'));
    if (dump) return write(readTemplate(dump));
    if (name === undefined || domain === undefined) {
      throw new UsageError('genspider needs a name and a domain, as in: dragline genspider books books.example');
    }
    const code = fillTemplate(readTemplate(template), name, domain);
    const file = join('spiders', `${name}.ts`);
    if (existsSync(file)) throw new UsageError(`${file} already exists. Choose another name.`);
    mkdirSync('spiders', { recursive: true });
    writeFileSync(file, code);
    note(`Wrote ${file}. Next: dragline crawl ${name} -O ${name}.jsonl`);
  },
});
