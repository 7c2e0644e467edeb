import fc from 'fast-check';

/** Sound texts with up to four faults: a run is lost, repeated, or replaced by one of the scraps or any byte. */
export function mutated(sound: fc.Arbitrary<string>, scraps: readonly string[]): fc.Arbitrary<string> {
  const byte = fc.nat(255).map((code) => String.fromCharCode(code));
  const fault = fc.record({
    place: fc.noBias(fc.nat(1000)),
    length: fc.constantFrom(0, 0, 1, 2, 7, 40, Infinity),
    by: fc.oneof(fc.constantFrom('', undefined), fc.constantFrom(...scraps), fc.constantFrom(...scraps), byte),
  });
  return fc.tuple(sound, fc.array(fault, { maxLength: 4 })).map(([start, faults]) =>
    faults.reduce((text, { place, length, by }) => {
      const at = Math.floor((text.length * place) / 1000);
      return text.slice(0, at) + (by ?? text.slice(at, at + length).repeat(2)) + text.slice(at + length);
    }, start),
  );
}

/** A text or bytes in pieces of these sizes, taken in turn. */
export function inPieces<T extends string | Uint8Array>(whole: T, sizes: readonly number[]): T[] {
  const pieces: T[] = [];
  for (let at = 0; at < whole.length; at += pieces.at(-1)!.length)
    pieces.push(whole.slice(at, at + sizes[pieces.length % sizes.length]!) as T);
  return pieces;
}

export const pieceSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1, maxLength: 5 });
