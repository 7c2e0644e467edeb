/** RFC 9309 asks that at least 500 KiB be read. */
export const MAX_ROBOTS_BYTES = 512 * 1024;
/** A longer Crawl-delay is taken as a day. */
const MAX_CRAWL_DELAY_MS = 86_400_000;

interface Rule {
  readonly allows: boolean;
  /** The text between the pattern's wildcards. */
  readonly parts: readonly string[];
  readonly isAnchored: boolean;
  readonly length: number;
}

/** What one robots.txt says to one crawler. */
export interface RobotsRules {
  readonly crawlDelayMs: number;
  allows(url: URL): boolean;
}

/** The text of a file, cut to the limit at the end of a line: half a rule would mean something else. */
export function robotsText(body: Uint8Array): string {
  const text = new TextDecoder().decode(body.subarray(0, MAX_ROBOTS_BYTES));
  if (body.length <= MAX_ROBOTS_BYTES) return text;
  return text.slice(0, Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r'), 0));
}

/** One spelling for each octet (RFC 9309, 2.2.2). `*` and `$` are escaped, which is how a pattern means them literally. */
function normalise(text: string): string {
  return text.replace(/%[\da-f]{2}|[^\w!#%&()+,./:;=?@~-]/giu, (match) => {
    if (match[0] !== '%') return Buffer.from(match).toString('hex').toUpperCase().replace(/../g, '%$&');
    const character = String.fromCharCode(parseInt(match.slice(1), 16));
    return /[\w.~-]/.test(character) ? character : match.toUpperCase();
  });
}

function toRule(allows: boolean, pattern: string): Rule {
  const isAnchored = pattern.endsWith('$');
  const parts = (isAnchored ? pattern.slice(0, -1) : pattern).split(/\*+/).map(normalise);
  return { allows, parts, isAnchored, length: parts.join('*').length + Number(isAnchored) };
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

/** The name in `MyBot/2.1 (+https://…)`. */
function productToken(agent: string): string {
  return /^(?:\*|[\w-]*)/.exec(agent.trim())![0].toLowerCase();
}

/** Reads the groups that name the agent, or if none does those for `*`. */
export function parseRobots(text: string, agent: string): RobotsRules {
  const own = productToken(agent);
  const groups = new Map<string, { rules: Rule[]; crawlDelayMs: number }>();
  let current = new Set<string>();
  let hasRules = false;
  for (const line of text.split(/[\r\n]+/)) {
    const record = line.split('#', 1)[0]!;
    const colon = record.indexOf(':');
    const [key, value] = [record.slice(0, Math.max(colon, 0)).trim().toLowerCase(), record.slice(colon + 1).trim()];
    if (key === 'user-agent') {
      if (hasRules) [current, hasRules] = [new Set(), false];
      const name = productToken(value);
      if (name !== own && name !== '*') continue;
      current.add(name);
      if (!groups.has(name)) groups.set(name, { rules: [], crawlDelayMs: 0 });
    } else if (key === 'allow' || key === 'disallow') {
      hasRules = true;
      if (value) for (const name of current) groups.get(name)!.rules.push(toRule(key === 'allow', value));
    } else if (key === 'crawl-delay') {
      // It belongs to the agents named so far, but does not end their group (2.2.4).
      const delayMs = Math.min(parseFloat(value.replace(',', '.')) * 1000, MAX_CRAWL_DELAY_MS);
      for (const name of current)
        if (delayMs > groups.get(name)!.crawlDelayMs) groups.get(name)!.crawlDelayMs = delayMs;
    }
  }
  const { rules = [], crawlDelayMs = 0 } = groups.get(own) ?? groups.get('*') ?? {};
  rules.sort((a, b) => b.length - a.length || Number(b.allows) - Number(a.allows));
  return {
    crawlDelayMs,
    allows({ pathname, search, href }) {
      if (rules.length === 0 || pathname === '/robots.txt') return true;
      // `search` is empty for a bare "?", which a rule can name.
      const path = normalise(pathname + (search || (href.split('#', 1)[0]!.endsWith('?') ? '?' : '')));
      return rules.find((rule) => matches(rule, path))?.allows ?? true;
    },
  };
}
