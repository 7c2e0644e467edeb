import type { Command } from './input/command.ts';
import { formatTable } from './output/table.ts';

const WIDTH = 100;

/** A command that is not named here is listed last. */
const GROUPS: Record<string, readonly string[]> = {
  'Write a spider': [
    'init',
    'genspider',
    'learn',
    'repair',
    'list',
    'settings',
    'map',
    'fetch',
    'select',
    'parse',
    'shell',
  ],
  'Run crawls': ['crawl', 'seed', 'crawls', 'status', 'logs', 'pause', 'resume', 'stop', 'throttle', 'keys'],
  'Use the results': ['query', 'export', 'changes', 'deliver', 'report', 'failures', 'retry', 'publish', 'reparse'],
  'Serve an assistant': ['mcp'],
  Deploy: ['cost', 'doctor'],
  'Clean up': ['delete', 'forget'],
};

const indented = (text: string): string => text.replace(/^/gm, '  ');
const wrapped = (text: string): string => text.replace(new RegExp(`(.{1,${WIDTH}})(?: |$)\n?`, 'gm'), '$1\n').trimEnd();

export function overview(commands: ReadonlyMap<string, Command>): string {
  const grouped = Object.values(GROUPS).flat();
  const groups = { ...GROUPS, More: [...commands.keys()].filter((name) => !grouped.includes(name)) };
  const sections = Object.entries(groups).flatMap(([title, names]) => {
    const lines = names
      .filter((name) => commands.has(name))
      .map((name) => name.padEnd(11) + commands.get(name)!.summary);
    return lines.length > 0 ? [`${title}:\n${indented(lines.join('\n'))}`] : [];
  });
  return [
    'Usage: dragline <command> [options]',
    ...sections,
    'Example:\n  dragline crawl https://example.com/ -o pages.jsonl',
    '"dragline <command> --help" describes a command, and "dragline --version" prints the version.',
  ].join('\n\n');
}

export function helpFor(name: string, { summary, description, positionals = [], options, examples }: Command): string {
  const rows = Object.entries(options).map(([long, option]) => {
    const names = `${option.short ? `-${option.short},` : '   '} --${long}`;
    if (option.type === 'boolean') return [names, option.help];
    const choices = option.choices ? ` One of: ${option.choices.join(', ')}.` : '';
    const usual = option.default === undefined ? '' : ` Default: ${option.default}.`;
    return [`${names} ${option.value}`, option.help + choices + usual];
  });
  return [
    `Usage: ${['dragline', name, ...positionals, '[options]'].join(' ')}`,
    `${summary}.`,
    ...(description ? [wrapped(description)] : []),
    `Options:\n${indented(formatTable([...rows, ['-h, --help', 'Show this.']]))}`,
    `Examples:\n${indented(examples.join('\n'))}`,
  ].join('\n\n');
}
