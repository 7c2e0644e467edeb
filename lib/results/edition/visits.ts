import { LOGS_OUT, TRAP } from '../../model/jobs.ts';
import { ID_DIGITS } from './parts/edition.ts';
import { type Asked, type Page, pageIn, type Visit, type Written } from './pages.ts';
import { timeOf } from './rows.ts';

/** What the pile of pages holds: a request, a write, or word of an invalid item. */
export type PageNews = Asked | Written | { readonly page: string; readonly hasInvalid: true };

interface RequestLine extends Pick<Asked, 'url' | 'referrer' | 'depth' | 'status' | 'location' | 'items'> {
  readonly request_id: string;
  readonly write_id: string;
  readonly fetched_at: string;
  readonly outcome: string;
  readonly reason?: string;
  readonly dragline_page?: string;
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

export function askedIn(text: string): Asked {
  const line = JSON.parse(text) as RequestLine;
  const { url, referrer, depth, status, location, reason, dragline_memory: memory, dragline_stored: storedAt } = line;
  return {
    page: (line.dragline_page ?? line.request_id).slice(0, ID_DIGITS),
    write: line.write_id,
    at: timeOf(line.fetched_at),
    outcome: outcomeOf(line),
    items: line.items,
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

/** Of a page that was asked for more than once, the last request that got an answer counts. */
const precedes = (a: Asked, b: Asked): boolean =>
  (RANKS[a.outcome] - RANKS[b.outcome] || b.at - a.at || (a.write < b.write ? -1 : 1)) < 0;

/** One slot's pages, with what the edition and the crawl have on each. */
export function visitsIn(entries: readonly string[], news: readonly PageNews[]): Iterable<Visit> {
  const visits = new Map<string, Visit>();
  const add = (id: string, known?: Page): Visit => {
    const visit = { id, known, asked: undefined, answered: undefined, hasInvalid: false, written: [] };
    visits.set(id, visit);
    return visit;
  };
  for (const entry of entries) add(entry.slice(0, ID_DIGITS), pageIn(entry));
  for (const one of news) {
    const visit = visits.get(one.page) ?? add(one.page);
    if ('homes' in one) visit.written.push(one);
    else if (!('outcome' in one)) visit.hasInvalid = true;
    else if (!visit.asked) visit.asked = one;
    else {
      const [first, other] = precedes(one, visit.asked) ? [one, visit.asked] : [visit.asked, one];
      visit.asked = first;
      if (other.outcome === 'answered') (visit.answered ??= new Map()).set(other.write, other.at);
    }
  }
  return visits.values();
}
