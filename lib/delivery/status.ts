import { counted } from '../base/counted.ts';
import type { Ports } from '../ports/ports.ts';
import { listCursors } from '../results/edition/cursors.ts';
import { readHead } from '../results/edition/head.ts';
import { countPublished } from './feed/sites.ts';

export interface DestinationStatus {
  readonly name: string;
  /** The published crawls that it lacks. */
  readonly behind: number;
  /** The crawl whose rows it holds. */
  readonly crawl: string | null;
  readonly error: string | null;
}

/** Each destination that a delivery has been tried for. */
export async function destinationsOf(ports: Ports, spider: string): Promise<DestinationStatus[]> {
  const cursors = await listCursors(ports.ledger, spider);
  const latest = cursors.length > 0 ? (await readHead(ports, spider)).latest?.edition : undefined;
  return Promise.all(
    cursors.map(async ({ name, sites, taken, failure }) => ({
      name,
      behind: Math.max((await countPublished(ports, spider, latest, sites)) - (taken?.published ?? 0), Number(!taken)),
      crawl: taken?.crawl ?? null,
      error: failure?.message ?? null,
    })),
  );
}

export function destinationLine({ name, behind, error }: DestinationStatus): string {
  const lag = behind > 0 ? `${counted(behind, 'crawl')} behind` : 'up to date';
  return `${name} is ${lag}.${error === null ? '' : ` The last delivery failed: ${error}`}`;
}
