import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parseDate, parsePrice, type RenderOptions, type Response } from '../../lib/index.ts';

type Pattern = string | { regex: string };

export interface PageCase {
  id: string;
  about: string;
  routes: Record<string, { headers: Record<string, string>; body?: string; bodyBase64?: string }>;
  start: string;
  render: boolean;
  renderOptions?: RenderOptions;
  followLinks?: string;
  /** An expression that reads a value from `response`. */
  read: string;
  expect: { equals?: unknown } & { [Kind in 'includes' | 'includesOnce' | 'excludes' | 'inOrder']?: Pattern[] };
}

const file = JSON.parse(readFileSync(new URL('../fixtures/page-cases.json', import.meta.url), 'utf8'));
export const PAGE_CASES: PageCase[] = file.cases ?? file;

export function readCase({ read }: PageCase, response: Response): unknown {
  // oxlint-disable-next-line typescript/no-implied-eval
  return new Function('response', 'parseDate', 'parsePrice', `return ${read}`)(response, parseDate, parsePrice);
}

export function expectCase({ expect: wanted }: PageCase, value: unknown): void {
  if ('equals' in wanted) return expect(value).toEqual(wanted.equals);
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  const source = (pattern: Pattern) =>
    typeof pattern === 'string' ? pattern.replace(/[^\w\s]/g, '\\$&') : pattern.regex;
  for (const pattern of wanted.includes ?? []) expect(text).toMatch(new RegExp(source(pattern)));
  for (const pattern of wanted.excludes ?? []) expect(text).not.toMatch(new RegExp(source(pattern)));
  for (const pattern of wanted.includesOnce ?? [])
    expect(text.match(new RegExp(source(pattern), 'g')), text).toHaveLength(1);
  if (wanted.inOrder) expect(text).toMatch(new RegExp(wanted.inOrder.map(source).join('[^]*')));
}
