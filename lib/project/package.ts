import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const require = createRequire(import.meta.url);

/** The folder that this copy of Dragline is installed in. */
export const PACKAGE_ROOT = dirname(require.resolve('dragline/package.json'));

export interface Manifest {
  readonly version?: string;
  readonly files?: readonly string[];
  readonly scripts?: Readonly<Record<string, string>>;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly devDependencies?: Readonly<Record<string, string>>;
}

export const OWN_MANIFEST = require('dragline/package.json') as Required<Manifest>;
