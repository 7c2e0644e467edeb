import { formatCount } from '../../base/counted.ts';
import { type Figures, noOutcomes, type Outcome, type Outcomes, TICK_MS } from './figures.ts';
import { type Markup, markup, remark } from './markup.ts';

export const OUTCOMES: readonly Outcome[] = ['done', 'skipped', 'failed'];

const MAX_BARS = 72;
const [MINUTE_MS, HOUR_MS, DAY_MS] = [60_000, 3_600_000, 86_400_000];
const STEPS_MS = [
  TICK_MS,
  200,
  500,
  1000,
  2000,
  5000,
  10_000,
  30_000,
  ...[1, 2, 5, 10, 30].map((minutes) => minutes * MINUTE_MS),
  ...[1, 2, 6, 12].map((hours) => hours * HOUR_MS),
];

/** In the unit that suits `stepMs`, so that an axis has only one. */
function formatSpan(spanMs: number, stepMs: number): string {
  const units = [
    [DAY_MS, 'd'],
    [HOUR_MS, 'h'],
    [MINUTE_MS, 'min'],
  ] as const;
  const [unitMs, unit] = units.find(([size]) => stepMs >= size) ?? [1000, 's'];
  return `${Number((spanMs / unitMs).toFixed(1))} ${unit}`;
}

/** The least even, round number that is not under `count`. */
function axisTop(count: number): number {
  const power = 10 ** Math.floor(Math.log10(count));
  return [1, 2, 3, 4, 6, 8, 10].map((lead) => lead * power).find((top) => top >= count && top % 2 === 0)!;
}

const sum = (counts: Outcomes): number => counts.done + counts.skipped + counts.failed;

/** Stacked bars of the requests that ended in each step of time. They are boxes, so that the labels keep their size. */
export function timelineChart({ timeline }: Figures, startedAt: number): Markup {
  if (timeline.size === 0) return remark('No request has ended.');
  const offsetMs = (tick: number): number => Math.max(0, tick * TICK_MS - startedAt);
  const spanMs = [...timeline.keys()].reduce((most, tick) => Math.max(most, offsetMs(tick)), 0);
  const stepMs =
    STEPS_MS.find((step) => spanMs / step < MAX_BARS) ?? Math.ceil(spanMs / (MAX_BARS - 1) / DAY_MS) * DAY_MS;
  // A multiple of four, so that each quarter's label falls between two bars.
  const steps = Array.from({ length: Math.max(12, Math.ceil((Math.floor(spanMs / stepMs) + 1) / 4) * 4) }, noOutcomes);
  for (const [tick, counts] of timeline) {
    for (const outcome of OUTCOMES) steps[Math.floor(offsetMs(tick) / stepMs)]![outcome] += counts[outcome];
  }
  const top = axisTop(Math.max(...steps.map(sum)));
  const bars = steps.map((counts, at) => {
    const shown = OUTCOMES.filter((outcome) => counts[outcome] > 0);
    const words = shown.map((outcome) => `${formatCount(counts[outcome])} ${outcome}`).join(', ') || 'none';
    const parts = shown.map(
      (o) => markup`<i class="${o}" style="height:${((counts[o] / top) * 100).toFixed(2)}%"></i>`,
    );
    return markup`<div title="${formatSpan(at * stepMs, stepMs)}: ${words}">${parts}</div>`;
  });
  const times = [0, 1, 2, 3, 4].map((quarter) => formatSpan((quarter * steps.length * stepMs) / 4, stepMs));
  const labels = (texts: readonly string[]): Markup[] => texts.map((text) => markup`<span>${text}</span>`);
  const caption = `Requests ended in each ${formatSpan(stepMs, stepMs)} since the start`;
  return markup`<div class="chart" role="img" aria-label="${caption}">
<div class="counts">${labels([top, top / 2, 0].map(formatCount))}</div><div class="bars">${bars}</div>
<div class="times">${labels(times)}</div></div>
<p class="dim legend"><span>${caption}</span>${OUTCOMES.map((o) => markup`<span><i class="${o}"></i>${o}</span>`)}</p>`;
}
