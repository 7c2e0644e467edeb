import * as dragline from '../index.ts';

/** The user's own files get this very copy of Dragline and of zod, whichever is installed, from modules in these places. */
export const PROVIDED = new Map(Object.entries({ dragline: '_dragline.mjs', zod: '_zod.mjs', 'zod/v4': '_zod.mjs' }));

/** Lets those modules, and the package's entry point, find the copy that is running. */
export function provide(): void {
  Object.assign(globalThis, { [Symbol.for('dragline')]: dragline });
}

function exporting(names: readonly string[], value: string): string {
  const [taken, given] = [names.map((name) => `${name}: _${name}`), names.map((name) => `_${name} as ${name}`)];
  return `const { ${taken.join()} } = ${value};\nexport { ${given.join()} };`;
}

export function providedFiles(): [place: string, code: string][] {
  const running = `globalThis[Symbol.for('dragline')]`;
  const zod = [...new Set([...Object.keys(dragline.z), 'z', 'default'])];
  return [
    ['_dragline.mjs', exporting(Object.keys(dragline).sort(), running)],
    ['_zod.mjs', exporting(zod.sort(), `{ ...${running}.z, z: ${running}.z, default: ${running}.z }`)],
  ];
}
