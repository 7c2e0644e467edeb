import { UsageError } from '../../base/errors.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { pageOf } from '../../spider/response/learn.ts';
import type { Response } from '../../spider/response/response.ts';
import { checkUrl } from '../input/target.ts';

export interface Typed {
  readonly url: string;
  readonly values: Record<string, string | string[]>;
}

/** Reads URLs, each followed by its `field=value` pairs. A field that is repeated on any page is a list. */
export function readExamples(words: readonly string[]): Typed[] {
  const pages: { url: string; values: Map<string, string[]> }[] = [];
  for (const word of words) {
    if (pages.length === 0 || /^https?:\/\//i.test(word)) {
      pages.push({ url: checkUrl(word), values: new Map() });
      continue;
    }
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (name === undefined || !value?.trim())
      throw new UsageError(
        `"${word}" is neither a URL nor field=value. Quote a value that has spaces: name="Oak lamp".`,
      );
    if (!/^[A-Za-z]\w*$/.test(name))
      throw new UsageError(`"${name}" cannot name a field. Use letters, digits and _, starting with a letter.`);
    const { values } = pages.at(-1)!;
    values.set(name, [...(values.get(name) ?? []), value]);
  }
  if (pages.every(({ values }) => values.size === 0))
    throw new UsageError('After the URL, give values that the page shows, as in: name="Oak lamp" price=24.50');
  const isList = (name: string): boolean => pages.some(({ values }) => (values.get(name)?.length ?? 0) > 1);
  return pages.map(({ url, values }) => ({
    url,
    values: Object.fromEntries(Array.from(values, ([name, texts]) => [name, isList(name) ? texts : texts[0]!])),
  }));
}

/** Throws if a value is not on its page, with what the user may have meant. */
export function assertShown(response: Response, values: Typed['values']): void {
  const page = pageOf(response);
  const problems = Object.entries(values).flatMap(([name, given]) =>
    [given].flat().flatMap((text) => {
      const nearest = contentTools().nearestTexts(page, text);
      if (!nearest) return [];
      const hint =
        nearest.length > 0
          ? ` The nearest texts are:${nearest.map((each) => `\n  ${JSON.stringify(each)}`).join('')}`
          : '';
      return [`${name}: ${JSON.stringify(text)} is not a whole text of ${response.url}.${hint}`];
    }),
  );
  if (problems.length === 0) return;
  const render = response.rendered ? [] : ['If a script puts it on the page, add --render.'];
  throw new UsageError([...problems, ...render].join('\n'));
}
