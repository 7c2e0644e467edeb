import { isUtf8 } from 'node:buffer';
import { getBOMEncoding, isomorphicDecode, legacyHookDecode } from '@exodus/bytes/encoding.js';
import { pathAndQuery } from '../../model/web/url.ts';

/** RFC 9309 asks that at least 500 KiB be read. */
const MAX_ROBOTS_BYTES = 512 * 1024;
/** A longer Crawl-delay is taken as a day. */
const MAX_CRAWL_DELAY_MS = 86_400_000;
/** A line that we know, also with the slips that its author cannot have meant otherwise. */
const RECORD = /^(?:(user[ _-]?agent)|(allow)|(diss?all?ow)|crawl[ _-]?delay)(?:\s*:|\s)(.*)/is;

interface Rule {
  readonly allows: boolean;
  /** The text between the pattern's wildcards. */
  readonly parts: readonly string[];
  readonly isAnchored: boolean;
  /** It has a `?`, so it is compared with the path that `withPlainQuery` gives. */
  readonly hasQuery: boolean;
  readonly length: number;
}

/** What one robots.txt says to one crawler. */
export interface RobotsRules {
  readonly crawlDelayMs: number;
  allows(url: URL): boolean;
}

function escapeOctets(octets: Buffer): string {
  return octets.toString('hex').toUpperCase().replace(/../g, '%$&');
}

/** It should be UTF-8. A word that is not stands for its octets, which is how an old site's links spell them too. */
function decode(body: Uint8Array): string {
  if (isUtf8(body) || getBOMEncoding(body)?.startsWith('utf-16')) return legacyHookDecode(body, 'utf-8');
  return isomorphicDecode(body).replace(/[\x80-\xff]+/g, (high) => {
    const octets = Buffer.from(high, 'latin1');
    return isUtf8(octets) ? octets.toString() : escapeOctets(octets);
  });
}

/** The text of a file, cut to the limit at the end of a line: half a rule would mean something else. */
export function robotsText(body: Uint8Array): string {
  const text = decode(body.subarray(0, MAX_ROBOTS_BYTES));
  if (body.length <= MAX_ROBOTS_BYTES) return text;
  return text.slice(0, Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r'), 0));
}

/** One spelling for each octet (RFC 9309, 2.2.2). `*` and `$` are escaped, which is how a pattern means them literally. */
function normalise(text: string): string {
  return text.replace(/%[\da-fA-F]{2}|[^\w!#%&()+,./:;=?@~-]+/g, (match) => {
    if (match[0] !== '%') return escapeOctets(Buffer.from(match));
    const character = String.fromCharCode(parseInt(match.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : match.toUpperCase();
  });
}

/** In a query, `https%3A%2F%2F` and `https://` are the same (2.2.2). In a path, `%2F` is no `/`. */
function withPlainQuery(text: string): string {
  return text.replace(/\?.*/s, (query) => query.replace(/%(?:2C|2F|3A|3F|40)/gi, decodeURIComponent));
}

function toRule(allows: boolean, pattern: string): Rule {
  const isAnchored = pattern.endsWith('$');
  const parts = withPlainQuery(isAnchored ? pattern.slice(0, -1) : pattern)
    .split(/\*+/)
    .map(normalise);
  return {
    allows,
    parts,
    isAnchored,
    hasQuery: pattern.includes('?'),
    length: parts.join('*').length + Number(isAnchored),
  };
}

/** Takes each part at its first place, so no pattern can make it backtrack. */
function matches({ parts, isAnchored }: Rule, path: string): boolean {
  if (!path.startsWith(parts[0]!)) return false;
  let end = parts[0]!.length;
  for (let index = 1; index < parts.length; index++) {
    const part = parts[index]!;
    if (isAnchored && index === parts.length - 1) return path.length - part.length >= end && path.endsWith(part);
    const at = path.indexOf(part, end);
    if (at < 0) return false;
    end = at + part.length;
  }
  return !isAnchored || end === path.length;
}

/** The name in `MyBot/2.1 (+https://…)` or `Mozilla/5.0 (compatible; MyBot/2.1)`. */
function productToken(agent: string): string {
  const name = /compatible;(.*)/i.exec(agent)?.[1] ?? agent;
  return /^(?:\*(?!\S)|[\p{L}\d_-]*)/u.exec(name.trim())![0].toLowerCase();
}

/** Reads the groups of the first of the agents that the file names, or if it names none those for `*`. */
export function parseRobots(text: string, agents: readonly string[]): RobotsRules {
  const names = [...agents.map(productToken).filter(Boolean), '*'];
  const groups = new Map<string, { rules: Rule[]; crawlDelayMs: number }>();
  let current = new Set<string>();
  let hasRules = false;
  // Crawl-delay does not end a group (2.2.4), but its author means it only for the agents named just above it.
  let delayed = new Set<string>();
  let hasDelay = false;
  for (const line of text.split(/[\r\n]+/)) {
    const [record, isAgent, isAllow, isDisallow, rest = ''] = RECORD.exec(line.split('#', 1)[0]!.trim()) ?? [];
    const value = rest.trim();
    if (isAgent) {
      if (hasRules) current = new Set();
      if (hasRules || hasDelay) delayed = new Set();
      hasRules = hasDelay = false;
      const name = productToken(value);
      if (!names.includes(name)) continue;
      current.add(name);
      delayed.add(name);
      if (!groups.has(name)) groups.set(name, { rules: [], crawlDelayMs: 0 });
    } else if (isAllow || isDisallow) {
      hasRules = true;
      if (value) for (const name of current) groups.get(name)!.rules.push(toRule(!isDisallow, value));
    } else if (record) {
      hasDelay = true;
      const delayMs = Math.min(parseFloat(value.replace(',', '.')) * 1000, MAX_CRAWL_DELAY_MS);
      for (const name of delayed)
        if (delayMs > groups.get(name)!.crawlDelayMs) groups.get(name)!.crawlDelayMs = delayMs;
    }
  }
  const { rules = [], crawlDelayMs = 0 } = names.map((name) => groups.get(name)).find(Boolean) ?? {};
  rules.sort((a, b) => b.length - a.length || Number(b.allows) - Number(a.allows));
  return {
    crawlDelayMs,
    allows(url) {
      if (rules.length === 0 || url.pathname === '/robots.txt') return true;
      const path = normalise(pathAndQuery(url));
      const plain = withPlainQuery(path);
      return rules.find((rule) => matches(rule, rule.hasQuery ? plain : path))?.allows ?? true;
    },
  };
}
