import { STATUS_CODES } from 'node:http';
import { counted, formatCount } from '../../base/counted.ts';
import type { Crawl, Stats } from '../../model/crawl.ts';
import { PAGE_END, pageStart, rowMarkup, ROWS_END, rowsStart } from '../../results/export/page.ts';
import { cellText, shorten } from '../../results/export/text.ts';
import { estimateCost, formatDollars, PRICE_BASIS } from '../../results/tables/cost.ts';
import type { CrawlState } from '../backend/crawl-state.ts';
import { ending, reasonRows } from '../output/summary.ts';
import { formatDuration, formatTime } from '../output/wording.ts';
import { type ChangeSamples, changesSection, trendSection } from './changes.ts';
import { OUTCOMES, timelineChart } from './chart.ts';
import { type Cause, type Figures, type Host, latencyMs, type TableFigures } from './figures.ts';
import { bar, type Content, Markup, markup, remark, section, table } from './markup.ts';
import { REPORT_STYLE } from './style.ts';

export interface Report {
  readonly crawl: Crawl;
  readonly state: CrawlState;
  readonly stack?: string;
  readonly stats: Stats;
  readonly figures: Figures;
  readonly changes?: ChangeSamples;
  readonly trend?: readonly Crawl[];
}

/** These keep the page small whatever the crawl's size. */
const MAX_LISTED = 15;
const MAX_TEXT_LENGTH = 240;

const short = (text = ''): string => shorten(text, MAX_TEXT_LENGTH);

/** Rounded so that only all is 100%, and only none is 0%. */
function percent(part: number, whole: number): string {
  if (part === 0 || part === whole) return part === 0 ? '0%' : '100%';
  const share = (100 * part) / whole;
  return share < 0.1 ? '<0.1%' : `${Math.min(99.9, share).toFixed(1)}%`;
}

function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 0 ? 1 : 0)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

function formatLatency(host: Host, share: number): string {
  const durationMs = latencyMs(host, share);
  return durationMs === undefined ? '–' : durationMs < 1000 ? `${durationMs} ms` : formatDuration(durationMs);
}

/** The count, its share and a bar of it. */
function shareCells(part: number, whole: number, colour: string): Content[] {
  return [formatCount(part), percent(part, whole), bar(part / whole, colour)];
}

function longList(headings: readonly string[], rows: readonly Content[][], noun: string): Content {
  const rest = rows.length - MAX_LISTED;
  return [table(headings, rows.slice(0, MAX_LISTED)), rest > 0 && remark(`And ${counted(rest, `more ${noun}`)}.`)];
}

function heading({ crawl: { id, spider, startedAt, finish }, state, stack }: Report): Markup {
  const facts = [
    `Spider ${spider}`,
    stack === undefined ? 'run locally' : `stack ${stack}`,
    `started ${formatTime(startedAt).replace('Z', ' UTC')}`,
    finish ? `${ending(finish)} after ${formatDuration(finish.at - startedAt)}` : 'not finished',
  ];
  return markup`<header><div><h1>Crawl ${id}</h1>${remark(facts.join(' · '))}</div><div class="state ${state}">${state}</div></header>
${finish?.problems.map((problem) => markup`<p class="problem">${problem}</p>`)}`;
}

function tiles({ figures: { total, hosts, tables, invalid }, stats }: Report): Markup {
  const tile = (label: string, value: string, detail: string): Markup =>
    markup`<section>${remark(label)}<b>${value}</b>${remark(detail)}</section>`;
  const items = tables.reduce((sum, { rows }) => sum + rows, 0);
  const invalidItems = [...invalid.values()].reduce((sum, { count }) => sum + count, 0);
  const cost = estimateCost(stats);
  return markup`<div class="tiles">${[
    tile('Requests', formatCount(total.requests), `to ${counted(hosts.size, 'host')}`),
    tile('Items', formatCount(items), invalidItems > 0 ? `and ${formatCount(invalidItems)} invalid` : 'none invalid'),
    tile('Failed', formatCount(total.failed), `${percent(total.failed, total.requests)} of requests`),
    tile('Downloaded', formatBytes(total.bytes), `${formatBytes(total.bytes / Math.max(1, total.requests))} a request`),
    tile('Median latency', formatLatency(total, 0.5), `95% within ${formatLatency(total, 0.95)}`),
    cost ? tile('Estimated cost', formatDollars(cost.dollars), 'on AWS') : tile('Cost', '$0', 'nothing used on AWS'),
  ]}</div>\n`;
}

function outcomes({ crawl, figures, stats }: Report): Markup {
  const { requests } = figures.total;
  const ends = OUTCOMES.map((outcome) => [outcome, ...shareCells(figures.outcomes[outcome], requests, outcome)]);
  const statuses = [...figures.statuses]
    .sort(([a], [b]) => a - b)
    .map(([status, count]) => [
      `${status} ${STATUS_CODES[status] ?? ''}`,
      ...shareCells(count, requests, status < 400 ? 'done' : 'failed'),
    ]);
  // Failures and invalid items have sections of their own.
  const others = Object.entries(stats).filter(([name]) => !name.startsWith('failed/') && name !== 'items_invalid');
  const leftOut = reasonRows({ crawl, stats: Object.fromEntries(others) }).map(([kind, count, reason]) => [
    kind,
    reason,
    formatCount(Number(count)),
  ]);
  return markup`<div class="pair">${[
    section('Outcomes', table(['Outcome', '#Requests', '#Share', ''], ends)),
    section(
      'Statuses',
      statuses.length > 0 ? table(['Status', '#Requests', '#Share', ''], statuses) : remark('No server answered.'),
    ),
  ]}</div>${leftOut.length > 0 && section('Left out', table(['What', 'Reason', '#Count'], leftOut))}`;
}

function hostsAndLatency({ hosts }: Figures): Content {
  const rows = [...hosts]
    .sort(([, a], [, b]) => b.requests - a.requests)
    .map(([name, host]) => [
      short(name),
      formatCount(host.requests),
      formatCount(host.failed),
      formatBytes(host.bytes),
      ...[0.5, 0.95, 1].map((share) => formatLatency(host, share)),
    ]);
  const headings = ['Host', '#Requests', '#Failed', '#Downloaded', '#Median', '#95% within', '#Slowest'];
  return rows.length > 0 && section('Hosts and latency', longList(headings, rows, 'host'));
}

function causeList(causes: ReadonlyMap<string, Cause>, counting: string): Content {
  const rows = [...causes]
    .sort(([, a], [, b]) => b.count - a.count)
    .map(([reason, { count, url, detail }]) => [
      short(reason),
      formatCount(count),
      [short(url), detail && remark(short(detail))],
    ]);
  return longList(['Cause', `#${counting}`, 'Example'], rows, 'cause');
}

function items({ table: { name, columns }, rows, filled, samples }: TableFigures): Markup {
  const coverage = columns.map((column) => {
    const count = filled.get(column.name) ?? 0;
    return [column.name, column.type.kind, ...shareCells(count, rows, count < rows / 2 ? 'skipped' : 'done')];
  });
  const sampleRows = samples.map((row) =>
    rowMarkup(
      columns,
      Object.fromEntries(Object.entries(row).map(([field, value]) => [field, short(cellText(value))])),
    ),
  );
  const details = markup`<h3>Field coverage</h3>${table(['Field', 'Type', '#Rows with a value', '#Share', ''], coverage)}
<h3>Sample rows</h3>${new Markup(rowsStart(columns) + sampleRows.join('') + ROWS_END)}`;
  return markup`<section><h2>Table ${name}<small>${counted(rows, 'row')}</small></h2>${rows > 0 && details}</section>\n`;
}

function costSection({ stats, figures }: Report): Content {
  const cost = estimateCost(stats);
  if (!cost) return false;
  const rows = cost.lines.map(({ service, unit, used, dollars }) => [
    service,
    unit,
    formatCount(used),
    formatDollars(dollars),
  ]);
  const total = [markup`<b>Total</b>`, '', '', markup`<b>${formatDollars(cost.dollars)}</b>`];
  const rate = formatDollars((cost.dollars / Math.max(1, figures.total.requests)) * 1000);
  return section(
    'Estimated cost',
    table(['Service', 'Unit', '#Used', '#Cost'], [...rows, total]),
    remark(`${rate} for 1,000 requests. From counted calls and ${PRICE_BASIS}.`),
  );
}

/** One page that needs no other file, and has no script. */
export function reportPage(report: Report): string {
  const { crawl, figures } = report;
  const body = markup`<main>${[
    heading(report),
    tiles(report),
    changesSection(crawl, report.changes),
    trendSection(report.trend),
    section('Pages over time', timelineChart(figures, crawl.startedAt)),
    outcomes(report),
    hostsAndLatency(figures),
    section(
      'Failures by cause',
      figures.failures.size > 0 ? causeList(figures.failures, 'Requests') : remark('No request failed.'),
    ),
    figures.invalid.size > 0 && section('Invalid items', causeList(figures.invalid, 'Items')),
    figures.tables.map(items),
    costSection(report),
  ]}<footer class="dim">Made by Dragline</footer></main>\n`;
  return pageStart(`Crawl ${crawl.id}`, REPORT_STYLE) + body.text + PAGE_END;
}
