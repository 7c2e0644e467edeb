import { readdirSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { WarcImport } from '../../download/archive/import.ts';
import type { LogLevel, Ports } from '../../ports/ports.ts';

const MAX_REPORTS = 100;

/** Containers that are taken for WARC files, by their first bytes, with what to do about each. */
const OTHER_FORMATS: readonly [start: RegExp, remedy: string][] = [
  [/^PK/, 'is a ZIP or WACZ file. Unzip it, and give the WARC files in its folder "archive".'],
  [/^(?:\(\xb5\/\xfd|\]\*M)/, 'is compressed with zstd. Decompress it first.'],
  [/^(?:BZh|\xfd7zXZ)/, 'is compressed with bzip2 or xz. Decompress it first.'],
];

/** The files that `--replay` names. A folder stands for the WARC files under it. */
export function warcFiles(paths: readonly string[]): string[] {
  return paths.flatMap((path) => {
    const found = statSync(path, { throwIfNoEntry: false });
    if (found?.isFile()) return [path];
    if (!found?.isDirectory())
      throw new UsageError(`There is no file ${path} to replay. A spider or a URL goes before --replay.`);
    const names = readdirSync(path, { recursive: true, encoding: 'utf8' }).filter((name) =>
      /\.warc(\.gz)?$/i.test(name),
    );
    if (names.length === 0) throw new UsageError(`There is no .warc or .warc.gz file in ${path}.`);
    return names.sort().map((name) => join(path, name));
  });
}

/** Makes others' WARC files the archive of a crawl that is about to start, and reports each damaged record. */
export async function importFiles(
  ports: Ports,
  crawl: string,
  files: readonly string[],
  log: (level: LogLevel, message: string) => void,
): Promise<void> {
  let damaged = 0;
  const importing = new WarcImport(ports, crawl, (file, { offset, problem }) => {
    if (++damaged <= MAX_REPORTS) log('WARNING', `${file} has a damaged record at offset ${offset}. ${problem}`);
  });
  const empty: string[] = [];
  for (const file of files) {
    const handle = await open(file);
    const read = async (position: number, length: number): Promise<Buffer> => {
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, position);
      return buffer.subarray(0, bytesRead);
    };
    try {
      const start = (await read(0, 8)).toString('latin1');
      const [, remedy] = OTHER_FORMATS.find(([pattern]) => pattern.test(start)) ?? [];
      if (remedy) throw new UsageError(`${file} ${remedy}`);
      if ((await importing.add(file, read)) === 0) empty.push(file);
    } finally {
      await handle.close();
    }
  }
  if (empty.length === files.length) throw new UsageError(`${empty[0]} is not a WARC file: it has no record.`);
  for (const file of empty) log('WARNING', `${file} has no WARC record.`);
  const count = await importing.finish();
  if (count === 0)
    throw new UsageError(
      `There is no HTTP response in ${files.join(', ')}. A WAT or WET file has none: give the WARC.`,
    );
  const lost = damaged > 0 ? `, leaving out ${counted(damaged, 'damaged record')}` : '';
  log('INFO', `Replaying ${counted(count, 'response')} from ${counted(files.length, 'file')}${lost}.`);
}
