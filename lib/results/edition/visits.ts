import { LOGS_OUT, TRAP } from '../../model/jobs.ts';
import { ID_DIGITS } from './parts/edition.ts';
import { type Asked, BORROWED, type Page, pageIn, type Visit, type Written } from './pages.ts';
import { HEAD, pageOf, timeOf } from './rows.ts';

/** A `Written` that is yet to be read from the head of its first line, and a digest of its file's key. */
export interface WrittenHead extends Pick<Written, 'homes' | 'firsts'> {
  readonly head: string;
  readonly copy: string;
  readonly isBorrowed?: boolean;
}

/**
 * What the pile of pages holds: a line of `requests`, a write, or word of an invalid item. Lines are parsed late, as the
 * collector would copy all their pieces twice while they wait.
 */
export type PageNews = string | WrittenHead | Written | { readonly page: string; readonly hasInvalid: true };

interface RequestLine extends Pick<Asked, 'url' | 'referrer' | 'depth' | 'status' | 'location'> {
  readonly request_id: string;
  readonly write_id: string;
  readonly crawl_id: string;
  readonly fetched_at: string;
  readonly outcome: string;
  readonly reason?: string;
  readonly items: number;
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

function askedIn(text: string): Asked {
  const line = JSON.parse(text) as RequestLine;
  const { url, referrer, depth, status, location, reason, dragline_memory: memory, dragline_stored: storedAt } = line;
  return {
    page: (line.dragline_page ?? line.request_id).slice(0, ID_DIGITS),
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

function writtenIn({ head, copy, isBorrowed, homes, firsts }: WrittenHead): Written {
  const found = HEAD.exec(head)!;
  const request = isBorrowed ? BORROWED : `${found[3]} ${found[1]}`;
  return { page: pageOf(found), request, write: found[2] + copy, at: timeOf(found[4]!), homes, firsts };
}

const RANKS = { answered: 0, remembered: 0, failed: 1, skipped: 2 };

/** Of a page that was asked for more than once, the last request that got an answer counts, as the view shows it. */
function precedes(a: Asked, b: Asked): boolean {
  return a.request === b.request ? a.write < b.write : (RANKS[a.outcome] - RANKS[b.outcome] || b.at - a.at) < 0;
}

/** One slot's pages, with what the edition and the crawl have on each. */
export function visitsIn(entries: readonly string[], news: readonly PageNews[]): Iterable<Visit> {
  const visits = new Map<string, Visit>();
  const add = (id: string, known?: Page): Visit => {
    const visit = { id, known, asked: undefined, answered: [], hasInvalid: false, written: [] };
    visits.set(id, visit);
    return visit;
  };
  for (const entry of entries) add(entry.slice(0, ID_DIGITS), pageIn(entry));
  for (const each of news) {
    const one = typeof each === 'string' ? askedIn(each) : 'head' in each ? writtenIn(each) : each;
    const visit = visits.get(one.page) ?? add(one.page);
    if ('outcome' in one) {
      if (one.outcome === 'answered') visit.answered.push(one.request);
      if (!visit.asked || precedes(one, visit.asked)) visit.asked = one;
    } else if ('homes' in one) visit.written.push(one);
    else visit.hasInvalid = true;
  }
  return visits.values();
}
