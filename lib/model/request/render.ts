import { z } from 'zod';

/** How a page is rendered in a browser. The steps run in this order: `action`, `waitFor`, then `scroll` and `loadMore`. */
export interface RenderOptions<Action extends string = string> {
  /**
   * Renders only a page that needs it. Defaults to whether the spider or the setting `RENDER` says `auto`, but to false
   * with `action`, `scroll`, `loadMore`, `capture` or `screenshot`, which only a browser can do.
   */
  readonly auto?: boolean;
  /** The one of the spider's `actions` to run on the page. */
  readonly action?: Action;
  /** A CSS selector to wait for. Without one, the wait ends when the page's requests and DOM are quiet. */
  readonly waitFor?: string;
  /** Scrolls to the end until nothing new comes. */
  readonly scroll?: boolean;
  /** The selector of a button to press until it is gone or nothing new comes. */
  readonly loadMore?: string;
  /** The most times to scroll or press. Defaults to 50. */
  readonly maxRounds?: number;
  /** The page's JSON responses whose URLs match this regular expression, in any case, become `response.captured`. */
  readonly capture?: RegExp | string;
  /** Stores a PNG of the whole page as a file, whose path is `response.screenshot`. */
  readonly screenshot?: boolean;
  /** What to load besides scripts, styles and data. Defaults to none, or with `screenshot` to images and fonts. */
  readonly resources?: readonly ('image' | 'font' | 'media')[];
  /** Seconds, in place of `RENDER_TIMEOUT`. */
  readonly timeout?: number;
}

/** Whether a page is rendered: never, always, only if it needs it, or as these options say. */
export type Render<Action extends string = string> = boolean | 'auto' | RenderOptions<Action>;

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const selector = z.string().trim().min(1);
const optionsSchema = z
  .strictObject({
    auto: z.boolean(),
    action: z.string(),
    waitFor: selector,
    scroll: z.boolean(),
    loadMore: selector,
    maxRounds: z.int().min(1),
    capture: z.union([z.instanceof(RegExp), z.string()]).refine((pattern) => isPattern(pattern as string), {
      error: 'expected a regular expression, such as /\\/api\\//',
    }),
    screenshot: z.boolean(),
    resources: z.array(z.enum(['image', 'font', 'media'])),
    timeout: z.number().positive(),
  } satisfies Record<keyof RenderOptions, z.ZodType>)
  .partial();

export const renderModeSchema = z.union([z.boolean(), z.literal('auto')], 'expected true, false or "auto"');

/** A union would hide which of the options is wrong. */
export const renderSchema = z.unknown().check(({ value, issues }) => {
  const { error } = (typeof value === 'object' ? optionsSchema : renderModeSchema).safeParse(value);
  for (const { path, message } of error?.issues ?? []) issues.push({ code: 'custom', path, message, input: value });
});

/** The option as JSON can hold it. */
export function queuedRender(render: Render): Render {
  return typeof render === 'object' && render?.capture instanceof RegExp
    ? { ...render, capture: render.capture.source }
    : render;
}

export function actionOf(render: Render | undefined): string | undefined {
  return typeof render === 'object' ? render.action : undefined;
}

function needsBrowser({ action, scroll, loadMore, capture, screenshot }: RenderOptions): boolean {
  return Boolean(action ?? loadMore ?? capture) || scroll === true || screenshot === true;
}

/** What a spider's `render` makes of the setting `RENDER`, so that `-s` can still overrule it. */
export function renderModeOf(render: Render | undefined): boolean | 'auto' | undefined {
  return typeof render === 'object' ? !render.auto || 'auto' : render;
}

/** How one request is to be rendered, by its own option, its spider's and the setting. Undefined if it is not. */
export function renderPlan(
  own: Render | undefined,
  spiders: Render | undefined,
  setting: boolean | 'auto',
): RenderOptions | undefined {
  if (!(own ?? setting)) return undefined;
  const shared = typeof spiders === 'object' ? (queuedRender(spiders) as RenderOptions) : {};
  if (typeof own === 'object')
    return { ...shared, ...own, auto: own.auto ?? (setting === 'auto' && !needsBrowser(own)) };
  const isAuto = own === undefined ? setting === 'auto' && (shared.auto ?? !needsBrowser(shared)) : own === 'auto';
  return { ...shared, auto: isAuto };
}
