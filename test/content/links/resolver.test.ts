import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resolverFor } from '../../../lib/content/links/resolver.ts';

test('a link resolves as URL resolves it, whatever was resolved before', () => {
  const bases = fc.constantFrom(...['a/b', 'a/c?q#f', 'a/', ''].map((path) => `https://site.test/${path}`));
  const hrefs = fc.array(fc.constantFrom(...'a b / / . .. # # ? : - é "'.split(' '), ' '), { maxLength: 5 });
  const property = fc.property(bases, hrefs, (base, parts) => {
    expect(resolverFor(base, 'utf-8')(parts.join(''))).toBe(URL.parse(parts.join(''), base)?.href);
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});
