import { counted } from '../../base/counted.ts';
import { sha1 } from '../../base/hash.ts';
import { maskLogins } from '../../model/web/url.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { toStoredRow, writeRows } from '../../results/tables/stored-rows.ts';
import { InvalidSeed } from '../../results/tables/tables.ts';
import type { Rejection } from './url-list.ts';

/** Stores bad seeds in `invalid_seeds`. Those of one `source` show once, however often they are stored. */
export async function keepRejections(
  ports: Ports,
  source: string,
  rejections: readonly Rejection[],
  warn: (message: string) => void,
): Promise<void> {
  if (rejections.length === 0) return;
  const now = ports.clock.now();
  const from = { crawl: '', request: sha1(source), writeId: uniqueToken(ports.clock), fetchedAt: now };
  await writeRows(
    ports,
    { id: 'seeds', startedAt: now },
    rejections.map(({ body, reason }) =>
      toStoredRow(InvalidSeed, { body: maskLogins(body), reason: maskLogins(reason) }, from),
    ),
  );
  warn(
    `${counted(rejections.length, 'bad seed')} went to invalid_seeds. The first: ${maskLogins(rejections[0]!.reason)}`,
  );
}
