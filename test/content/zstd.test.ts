import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decompress } from '../../lib/content/decompress.ts';
import { RequestError } from '../../lib/model/request/errors.ts';
import { storedZstd } from '../download/http/odd-responses.ts';
import { mutated } from '../support/mutated.ts';

const TEXT = Array.from({ length: 60 }, (_, n) => `<li>item ${n % 7}</li>`).join('');
/** TEXT, as libzstd compresses it. */
const FRAME = Buffer.from(
  'KLUv/WCEAmUEAPKEDRDAFXLO2cV/JaltSkqi6v8ug5Qgymnucpq7nOYup7nLae5ymruc5i6nucsNUoIQQBAYkEGKCDsg4OeyyCczWeSTmSzyyUwW+WQmi3wyk0U+mclCPpnJIp/MZJFPZrLIJzNZ5JOZLPLJTBb5ZEYW+WQmi3wyk0U+mckin8xkkU9mssgnMy0F0VId',
  'base64',
);
const unzip = (bytes: Buffer, maxBytes = 100_000) => decompress(bytes, ['zstd'], maxBytes, 'framed').toString();

test('frames are joined, and a skippable one is passed over', () => {
  const skippable = Buffer.from('502a4d18020000000000', 'hex');
  expect(unzip(Buffer.concat([FRAME, skippable, storedZstd(Buffer.from('end'))]))).toBe(`${TEXT}end`);
});

test('a frame that is cut is truncated', () => {
  for (let length = 1; length < FRAME.length; length++)
    expect(() => unzip(FRAME.subarray(0, length))).toThrow(expect.objectContaining({ reason: 'truncated' }));
});

test('a bomb stops at the size limit, and a huge window is refused', () => {
  const bomb = Buffer.from(`28b52ffd0058${'02001061'.repeat(100_000)}010000`, 'hex');
  expect(() => unzip(bomb, 1_000_000)).toThrow(expect.objectContaining({ reason: 'too large' }));
  const wide = Buffer.from('28b52ffd00a009000061', 'hex');
  expect(() => unzip(wide)).toThrow(expect.objectContaining({ reason: 'bad encoding' }));
});

test('a damaged frame ends in bytes or a named error', () => {
  const property = fc.property(mutated(fc.constant(FRAME.toString('latin1')), ['\0', '\xff\xff']), (frame) => {
    let outcome: unknown;
    try {
      outcome = unzip(Buffer.from(frame, 'latin1'));
    } catch (error) {
      outcome = error;
    }
    expect(typeof outcome === 'string' || outcome instanceof RequestError).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
