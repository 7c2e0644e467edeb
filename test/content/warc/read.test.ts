import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readWarc } from '../../../lib/content/warc/read.ts';
import { digestOf } from '../../../lib/content/warc/record.ts';
import { members, record } from './records.ts';

async function read(parts: Buffer[]) {
  const file = Buffer.concat(parts);
  const found = { blocks: [] as string[], offsets: [] as number[], damage: [] as number[] };
  for await (const entry of readWarc(async (offset, length) => file.subarray(offset, offset + length))) {
    if ('problem' in entry) found.damage.push(entry.offset);
    else {
      found.blocks.push(entry.block.toString('latin1'));
      found.offsets.push(entry.offset);
    }
  }
  return found;
}

const noise = (seed: number, length: number) =>
  createHash('shake128', { outputLength: length }).update(String(seed)).digest('base64').slice(0, length);
const sealed = (block: string, more = {}) =>
  record({ 'WARC-Type': 'response', 'WARC-Block-Digest': digestOf(Buffer.from(block)), ...more }, block);
const offsetsOf = (parts: Buffer[]) => parts.map((_, index) => Buffer.concat(parts.slice(0, index)).length);

const blocks = [0, 1, 2, 3, 4].map((n) => noise(n, 300));
const records = blocks.map((block) => sealed(block));

test('a digest is base 32, as RFC 4648 spells it', () => {
  expect(digestOf(Buffer.alloc(0))).toBe('sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ');
});

test('records are found with their offsets, however the file is gzipped', async () => {
  for (const parts of [records, members(records)])
    expect(await read(parts)).toEqual({ blocks, offsets: offsetsOf(parts), damage: [] });
  const whole = Buffer.concat(records);
  const inPieces = [0, 1, 2, 3].map((n) => gzipSync(whole.subarray(n * 700, n * 700 + 700)));
  for (const parts of [[gzipSync(whole)], inPieces, [...members(records), Buffer.alloc(512)]])
    expect(await read(parts)).toMatchObject({ blocks, damage: [] });
});

test('bare line feeds, folded fields, odd endings and a record inside a record are read', async () => {
  const loose = Buffer.from('WARC/1.1\nwarc-type:\n response\ncontent-length:3\n\nabc\n\n\n');
  const outer = record({}, records[0]);
  expect(await read([loose, outer.subarray(0, -2), records[1]!.subarray(0, -4)])).toMatchObject({
    blocks: ['abc', records[0]!.toString(), blocks[1]],
    damage: [],
  });
});

test('records larger than a window are read, plain or gzipped', async () => {
  const large = [noise(1, 5_000_000), 'small', 'x'.repeat(9_000_000)];
  const parts = large.map((block) => record({}, block));
  const zip = (bytes: Buffer) => gzipSync(bytes, { level: 1 });
  for (const file of [parts, parts.map(zip), [zip(Buffer.concat(parts))]]) {
    const { blocks, damage } = await read(file);
    expect([blocks.map((block, index) => block === large[index]), damage]).toEqual([[true, true, true], []]);
  }
});

test.each(['1', '100', '500', '99999', '99999999999', '-5', 'many'])(
  'a length of %s loses only its record, which is reported',
  async (length) => {
    const plain = records.with(1, sealed(blocks[1]!, { 'Content-Length': length }));
    for (const parts of [plain, members(plain)])
      expect(await read(parts)).toMatchObject({ blocks: blocks.toSpliced(1, 1), damage: [offsetsOf(parts)[1]] });
  },
);

test('a record that is cut or garbled anywhere is read right or reported, and loses no other', async () => {
  const harm = fc.record({ isZipped: fc.boolean(), index: fc.nat(4), at: fc.nat(1000), isCut: fc.boolean() });
  await fc.assert(
    fc.asyncProperty(harm, async ({ isZipped, index, at, isCut }) => {
      const parts = isZipped ? members(records) : records;
      const sound = parts[index]!;
      const place = at % (sound.length - 1);
      const garbled = Buffer.from(sound).fill(sound[place]! ^ 0x55, place, place + 1);
      const found = await read(parts.with(index, isCut ? sound.subarray(0, place + 1) : garbled));
      const isLost = found.blocks.length < blocks.length;
      expect(found.blocks).toEqual(isLost ? blocks.toSpliced(index, 1) : blocks);
      if (isLost) expect(found.damage[0]).toBe(offsetsOf(parts)[index]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('damaged neighbours are each reported', async () => {
  const parts = members(records).map((part, n) => (n === 1 || n === 2 ? Buffer.from(part).fill(0xff, 100, 120) : part));
  expect(await read(parts)).toMatchObject({ blocks: blocks.toSpliced(1, 2), damage: offsetsOf(parts).slice(1, 3) });
});

test('a file that was gzipped whole and then cut gives the records before the cut', async () => {
  expect(await read([gzipSync(Buffer.concat(records)).subarray(0, -100)])).toMatchObject({
    blocks: blocks.slice(0, 4),
    damage: [0],
  });
});
