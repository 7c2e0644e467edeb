import { REFERRER_POLICIES, type ReferrerPolicy } from '../../model/web/referrer.ts';
import { decodeAs, encodingOf } from '../../model/web/text.ts';
import { resolveUrl } from '../../model/web/url.ts';
import { read } from '../parser/reader.ts';
import { withoutFragment } from './resolver.ts';

interface Page {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Uint8Array;
}

type Policies = (url: string) => ReferrerPolicy | undefined;

/** A rare first letter makes that several times quicker. */
const MARKS = [Buffer.from('ferrer'), Buffer.from('FERRER')];
const TAG_BYTES = 2048;
/** The HTML Standard still reads these in a `meta`. */
const LEGACY = new Map<string, ReferrerPolicy>([
  ['never', 'no-referrer'],
  ['always', 'unsafe-url'],
  ['default', 'strict-origin-when-cross-origin'],
  ['origin-when-crossorigin', 'origin-when-cross-origin'],
]);

const named = (text = ''): ReferrerPolicy | undefined =>
  REFERRER_POLICIES.find((policy) => policy === text.trim().toLowerCase());

/** Only the tags that hold the word are parsed, so a page with none costs one search of its bytes. */
function markedTags({ body, headers }: Page): string {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  const tags: Buffer[] = [];
  for (const mark of MARKS) {
    for (let at = 0, done = 0; (at = bytes.indexOf(mark, at + 1)) >= 0;) {
      const before = bytes.subarray(Math.max(done, at - TAG_BYTES), at);
      const [back, on] = [before.lastIndexOf('<'), bytes.subarray(at, at + TAG_BYTES).indexOf('>')];
      const start = at - before.length + back;
      done = at = on < 0 ? at + TAG_BYTES - mark.length : at + on;
      if (back >= 0 && on >= 0 && /^<(?:a|area|img|meta)\s/i.test(bytes.toString('latin1', start, start + 6)))
        tags.push(bytes.subarray(start, at + 1));
    }
  }
  return tags.length > 0 ? decodeAs(Buffer.concat(tags), encodingOf(body, headers['content-type'])) : '';
}

/** What a page asks for its link to a URL: by the link's own attributes, its `meta`, or its `Referrer-Policy` header. */
export function referrerPolicies(page: Page): Policies {
  // Most pages have no link that is new.
  let policies: Policies | undefined;
  return (url) => (policies ??= readPolicies(page))(url);
}

function readPolicies(page: Page): Policies {
  let ofPage = page.headers['referrer-policy']?.split(',').map(named).findLast(Boolean);
  const ofLinks = new Map<string, ReferrerPolicy>();
  const tags = markedTags(page);
  if (!tags) return () => ofPage;
  read(tags, false, {
    wantsText: false,
    text() {},
    close() {},
    open(tag, attributes) {
      const { name, content = '', rel = '', referrerpolicy, src, href = src } = attributes();
      if (tag === 'meta' && name?.toLowerCase() === 'referrer')
        ofPage = named(content) ?? LEGACY.get(content.trim().toLowerCase()) ?? ofPage;
      const policy = /\bnoreferrer\b/i.test(rel) ? 'no-referrer' : named(referrerpolicy);
      const url = policy && href !== undefined && resolveUrl(href, page.url);
      if (url) ofLinks.set(withoutFragment(url.href), policy);
    },
  });
  return (url) => ofLinks.get(withoutFragment(url)) ?? ofPage;
}
