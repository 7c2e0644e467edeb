import { expect, test, vi } from 'vitest';
import { placeOf } from '../../infra/bundle/data-files.ts';

vi.mock('node:path', async (original) => {
  const { win32, posix } = await original<typeof import('node:path')>();
  return {
    ...win32,
    posix,
    relative: (from: string, to: string) => win32.relative(win32.resolve('C:\\shop', from), to),
  };
});

test.each([
  ['C:\\shop\\spiders\\books.ts', 'spiders/books.ts'],
  ['C:\\common\\prices.ts', '__/common/prices.ts'],
  ['D:\\common\\prices.ts', '__D/common/prices.ts'],
])('on Windows, %s has a place in a bundle that Windows can write and Lambda read', (file, place) => {
  expect(placeOf(file)).toBe(place);
});
