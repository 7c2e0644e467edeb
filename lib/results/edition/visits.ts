import { LOGS_OUT, TRAP } from '../../model/jobs.ts';
import { ID_DIGITS } from './parts/edition.ts';
import type { Asked, Visit, Written } from './pages.ts';
import { timeOf } from './rows.ts';

// The pile of pages has three kinds of line, each after the page's id: a line of `requests` as it is stored, a `Written`,
// and a mark for an invalid item.

export const INVALID = '!';

interface RequestLine extends Pick<Asked, 'url' | 'referrer' | 'depth' | 'status' | 'location'> {
  readonly request_id: string;
  readonly write_id: string;
  readonly crawl_id: string;
  readonly fetched_at: string;
  readonly outcome: string;
  readonly reason?: string;
  readonly items: number;
  readonly dragline_memory?: string;
  readonly dragline_stored?: number;
}

function outcomeOf({ outcome, status, reason, items }: RequestLine): Asked['outcome'] {
  // A page that is not there is the site's answer.
  if (outcome === 'failed')
    return (status === 404 || status === 410) && reason?.startsWith('http ') ? 'answered' : 'failed';
  if (outcome !== 'skipped') return 'answered';
  return reason === 'remembered' ? reason : items > 0 ? 'failed' : 'skipped';
}

function askedIn(text: string): Asked {
  const line = JSON.parse(text) as RequestLine;
  const { url, referrer, depth, status, location, reason, dragline_memory: memory, dragline_stored: storedAt } = line;
  return {
    request: `${line.crawl_id} ${line.request_id}`,
    write: line.write_id,
    at: timeOf(line.fetched_at),
    outcome: outcomeOf(line),
    isUnchanged: storedAt !== undefined || reason === 'unchanged' || reason === 'remembered',
    isSpared: reason === TRAP || reason === LOGS_OUT,
    url,
    referrer,
    depth,
    status,
    location,
    memory,
    storedAt,
  };
}

const RANKS = { answered: 0, remembered: 0, failed: 1, skipped: 2 };

/** Of a page that was asked for more than once, the last request that got an answer counts, as the view shows it. */
function precedes(a: Asked, b: Asked): boolean {
  return a.request === b.request ? a.write < b.write : (RANKS[a.outcome] - RANKS[b.outcome] || b.at - a.at) < 0;
}

export function visitsIn(lines: readonly string[]): Map<string, Visit> {
  const visits = new Map<string, Visit>();
  for (const line of lines) {
    const [id, text] = [line.slice(0, ID_DIGITS), line.slice(ID_DIGITS)];
    const visit = visits.get(id) ?? { answered: [], written: [] };
    visits.set(id, visit);
    if (text === INVALID) visit.hasInvalid = true;
    else if (text[0] === '[') visit.written.push(JSON.parse(text) as Written);
    else {
      const asked = askedIn(text);
      if (asked.outcome === 'answered') visit.answered.push(asked.request);
      if (!visit.asked || precedes(asked, visit.asked)) visit.asked = asked;
    }
  }
  return visits;
}
