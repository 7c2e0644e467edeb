import { expect, test } from 'vitest';
import { bill, SHAPES } from '../simulation/bill.ts';

test.each([
  ['a wide site', SHAPES.wide(2000), 2.8],
  ['a chain of links', SHAPES.chain(500), 6],
  ['a chain of links with the archive on', SHAPES.chain(500, true), 6],
  ['some hosts with a delay', SHAPES.hosts(20, 100), 4.5],
  ['one host with a delay', SHAPES.hosts(1, 300), 11.5],
  ['one host with the longest delay that is waited for', SHAPES.hosts(1, 200, 2), 19.5],
  ['one host with a long delay', SHAPES.hosts(1, 100, 5), 18],
  ['one host with a very long delay', SHAPES.hosts(1, 100, 30), 23],
])('%s keeps within its budget, and `dragline cost` comes within a quarter of its bill', async (_, shape, budget) => {
  const { dollars, forecast } = await bill(shape);
  expect(dollars).toBeLessThan(budget);
  expect(Math.abs(forecast / dollars - 1)).toBeLessThan(0.25);
});
