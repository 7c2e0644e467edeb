import type { Options, Values } from './command.ts';

/** For a command that is the same locally and deployed. */
export const stackOption = {
  stack: { type: 'string', value: 'NAME', help: 'Use this deployed stack instead of the local folder.' },
} as const satisfies Options;

export const jsonOption = { json: { type: 'boolean', help: 'Print JSON.' } } as const satisfies Options;

export const settingOption = {
  set: { type: 'string', short: 's', multiple: true, value: 'NAME=VALUE', help: 'A setting. May be repeated.' },
} as const satisfies Options;

/** What a crawl gives its spider. */
export const spiderInputOptions = {
  arg: {
    type: 'string',
    short: 'a',
    multiple: true,
    value: 'name=value',
    help: 'An argument for the spider. May be repeated.',
  },
  ...settingOption,
  render: {
    type: 'string',
    value: '[auto]',
    choices: ['true', 'false', 'auto'],
    alone: 'true',
    setting: 'RENDER',
    help: 'Render pages in a browser: all, or with auto those that need it.',
  },
  'wait-for': {
    type: 'string',
    value: 'SELECTOR',
    setting: 'RENDER_WAIT_FOR',
    implies: 'RENDER=true',
    help: 'Render, and wait until this CSS selector matches.',
  },
  scroll: {
    type: 'boolean',
    setting: 'RENDER_SCROLL',
    implies: 'RENDER=true',
    help: 'Render, and scroll each page to its end.',
  },
} as const satisfies Options;

/** For a command that looks at one page, or at settings, as a spider would. */
export const spiderOption = {
  spider: { type: 'string', value: 'SPIDER', default: 'site', help: 'The name or file of the spider to act as.' },
} as const satisfies Options;

/** For a command that looks at one page. */
export const archiveOptions = {
  archive: { type: 'string', value: 'ID', help: "Take the page from this crawl's archive, and not from the site." },
  stack: { type: 'string', value: 'NAME', help: 'The deployed stack that has that crawl.' },
} as const satisfies Options;

export const downloadMissingOption = {
  'download-missing': { type: 'boolean', help: 'Download what the archive lacks, instead of skipping it.' },
} as const satisfies Options;

export const outputOptions = {
  output: {
    type: 'string',
    short: 'o',
    multiple: true,
    value: 'FILE',
    help: 'Add the items to a .jsonl, .json, .csv, .xml, .parquet, .xlsx or .html file, here or at s3://. - is stdout.',
  },
  'overwrite-output': {
    type: 'string',
    short: 'O',
    multiple: true,
    value: 'FILE',
    help: 'The same, replacing the file.',
  },
} as const satisfies Options;

export type OutputValues = Values<typeof outputOptions>;

export const toOption = {
  to: {
    type: 'string',
    multiple: true,
    value: 'URL',
    help: 'Keep this equal to the current rows: postgres://…, a webhook, a file, or secret:NAME.',
  },
} as const;
