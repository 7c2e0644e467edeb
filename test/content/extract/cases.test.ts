// The cases of `page-cases.json` that need only a page's HTML and its content.
import { readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';
import { Response } from '../../../lib/index.ts';

const all = JSON.parse(readFileSync(new URL('../../fixtures/page-cases.json', import.meta.url), 'utf8'));
const cases = all.filter(({ render, read }) => !render && read.includes('response.content()'));

const patternOf = (wanted) => new RegExp(wanted.regex ?? wanted.replace(/[^\w\s]/g, '\\$&'), 'g');

test('there are cases', () => expect(cases).toHaveLength(18));

describe.each(['default', 'html5'] as const)('with the %s parser', (parser) => {
  test.each<[string, any]>(cases.map((each) => [each.id, each]))('%s', (_, { routes, start, read, expect: wanted }) => {
    const response = new Response({ url: `https://example.com${start}` }, { ...routes[start], parser });
    const value = runInNewContext(read, { response });
    const { equals = value, includes = [], includesOnce = [], excludes = [], inOrder = [] } = wanted;
    expect(JSON.stringify(value)).toBe(JSON.stringify(equals));
    for (const each of includes) expect(value).toMatch(patternOf(each));
    for (const each of includesOnce) expect(value.match(patternOf(each))).toHaveLength(1);
    for (const each of excludes) expect(value).not.toMatch(patternOf(each));
    if (inOrder.length > 0)
      expect(value).toMatch(new RegExp(inOrder.map((each) => patternOf(each).source).join('[^]*')));
  });
});
