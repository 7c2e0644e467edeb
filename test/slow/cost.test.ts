import { expect, test } from 'vitest';
import { bill, SHAPES } from '../simulation/bill.ts';

test.each([
  ['a wide site', SHAPES.wide(2000), 4],
  ['a chain of links', SHAPES.chain(500), 8],
  ['some hosts with a delay', SHAPES.hosts(20, 100), 8],
  ['one host with a delay', SHAPES.hosts(1, 300), 18],
  ['one host with a long delay', SHAPES.hosts(1, 100, 5), 40],
])('%s keeps within its budget, and `dragline cost` comes within a quarter of its bill', async (_, shape, budget) => {
  const { dollars, forecast } = await bill(shape);
  expect(dollars).toBeLessThan(budget);
  expect(Math.abs(forecast / dollars - 1)).toBeLessThan(0.25);
});
