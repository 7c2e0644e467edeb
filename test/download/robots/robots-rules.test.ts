import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseRobots, robotsText } from '../../../lib/download/robots/robots-rules.ts';

const read = (file: string | Uint8Array, ...agents: string[]) =>
  parseRobots(robotsText(Buffer.from(file)), agents.length > 0 ? agents : ['dragline']);
const allows = (file: string | Uint8Array, path: string, ...agents: string[]) =>
  read(file, ...agents).allows(new URL(`http://site.test${path}`));

describe('rules', () => {
  test.for<[rules: string, allowed: string, forbidden: string]>([
    ['Disallow: /', '/robots.txt', '/ /a /robots.txt.bak'],
    ['Disallow:', '/ /a', ''],
    ['Disallow: /cat', '/ /Cat /a/cat /ca', '/cat /cats /cat/a /cat?x /cat#x'],
    ['Disallow: /cat/', '/cat /cats', '/cat/ /cat/a /dog/../cat/a'],
    ['Allow: /a\nDisallow: /a/b\nAllow: /a/b/c', '/a /a/b/c/d', '/a/b /a/b/d'],
    ['Disallow: /a\nAllow: /a', '/a', ''],
    ['Allow: /a\nDisallow: /a', '/a', ''],
    ['Allow: /$\nDisallow: /', '/ /#top', '/a /?a'],
    ['Allow: /page\nDisallow: /*.html', '/page', '/page.html'],
    ['Disallow: /*.pdf$', '/a.pdfx /a.pdf?x /a.PDF /apdf', '/a.pdf /a/b.pdf /a.pdf.pdf /a?b.pdf'],
    ['Disallow: *.gif', '/gif', '/a.gif /a.gifs'],
    ['Disallow: *', '', '/ /a'],
    ['Disallow: /a**b*$', '/ba', '/ab /axbx'],
    ['Disallow: /ab*b$', '/ab', '/abb'],
    ['Disallow: /*?', '/a /a#?', '/a? /a?b /?'],
    ['Disallow: /a$b', '/a', '/a$b /a%24b'],
    ['Disallow: /a%2A\nDisallow: /b%24', '/ax /b', '/a* /a%2a /b$'],
    ['Disallow: /a.(b)+[c]', '/axbc', '/a.(b)+[c] /a.(b)+%5Bc%5D'],
    ['Disallow: /%7Eme\nDisallow: /~you\nDisallow: /%61b', '/me', '/~me /%7eme /%7Eyou /ab /a%62'],
    ['Disallow: /a%2Fb\nDisallow: /c/d', '/a/b /c%2Fd', '/a%2fb /c/d'],
    ['Disallow: /猫\nDisallow: /%c3%a0\nDisallow: /😀', '/犬', '/猫 /%E7%8C%AB /%e7%8c%ab /à /😀'],
    ['Disallow: /\u017f\nDisallow: /\u212a', '/s /K', '/\u017f /\u212a'],
    ['Disallow: /a b', '/a', '/a%20b'],
    ['Disallow: /go?to=http://a', '/go?to=http://b', '/go?to=http://a /go?to=http%3A%2F%2Fa'],
    ['Disallow: /go?to=http%3a%2f%2fa', '/go', '/go?to=http://a /go?to=http%3A%2F%2Fa'],
    ['Disallow: /*/admin\nDisallow: /*%3A', '/in?next=%2Fadmin', '/a/admin /in?a=%3A'],
    ['Disallow: /a # /b\n# Disallow: /c\nDisallow: /d#e', '/b /c', '/a /d'],
    ['\t DISALLOW \t:\t/a \t\ndisallow:/b', '/c', '/a /b'],
    ['Disallow /a\nDissallow: /b\nDisallowed: /c\nnonsense\nDisallow: /d', '/c', '/a /b /d'],
  ])('%j', ([rules, allowed, forbidden]) => {
    const paths = `${allowed} ${forbidden}`.split(' ').filter(Boolean);
    expect(paths.filter((path) => allows(`User-agent: *\n${rules}`, path)).join(' ')).toBe(allowed);
  });

  test('the longest pattern that matches decides, as with regular expressions', () => {
    const text = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });
    const pattern = fc.tuple(text('a', 'b', '/', '*'), fc.constantFrom('', '$'));
    const rule = fc.tuple(
      fc.boolean(),
      pattern.map(([body, end]) => `/${body.replace(/\*+/g, '*')}${end}`),
    );
    const property = fc.property(fc.array(rule, { maxLength: 5 }), text('a', 'b', '/'), (rules, path) => {
      const longest = (wanted: boolean) =>
        Math.max(
          0,
          ...rules
            .filter(([kind, text]) => kind === wanted && new RegExp(`^${text.replaceAll('*', '.*')}`).test(`/${path}`))
            .map(([, text]) => text.length),
        );
      const lines = rules.map(([kind, text]) => `${kind ? 'Allow' : 'Disallow'}: ${text}`);
      return allows(['User-agent: *', ...lines].join('\n'), `/${path}`) === longest(true) >= longest(false);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  test('a pattern that would make a regular expression backtrack for ever is decided', () => {
    const file = `User-agent: *\n${`Disallow: /${'*a'.repeat(1000)}*b$\n`.repeat(200)}`;
    expect(allows(file, `/${'a'.repeat(8000)}`)).toBe(true);
    expect(allows(file, `/${'a'.repeat(8000)}b`)).toBe(false);
  });
});

describe('groups', () => {
  test.for<[what: string, file: string, forbidden: string, ...agents: string[]]>([
    ['its own replaces *', 'User-agent: *|Disallow: /a|User-agent: dragline|Disallow: /b', '/b'],
    ['an empty one of its own allows all', 'User-agent: *|Disallow: /||User-agent: dragline', ''],
    ['another crawler', 'User-agent: other|Disallow: /', ''],
    [
      'merged',
      'User-agent: dragline|Disallow: /a|User-agent: x|Disallow: /b|User-agent: dragline|Disallow: /c',
      '/a /c',
    ],
    ['merged for *', 'User-agent: *|Disallow: /a|User-agent: *|Disallow: /b', '/a /b'],
    ['several names', 'User-agent: dragline||User-agent: x||Disallow: /a||Disallow: /b', '/a /b'],
    ['an empty rule ends the names', 'User-agent: *|Disallow:|User-agent: x|Disallow: /', ''],
    ['other lines do not', 'User-agent: *|Sitemap: /s|Crawl-delay: 1|User-agent: x|Disallow: /a', '/a'],
    ['rules before any name', 'Disallow: /a|User-agent: *|Disallow: /b', '/b'],
    ['any case, and a version', 'USER-AGENT: DragLine/2.0|Disallow: /a', '/a'],
    ['no part of a name', 'User-agent: drag|User-agent: dragline-news|User-agent: *line|Disallow: /', ''],
    ['a misspelt key', 'User agent: *|Disallow: /a', '/a'],
    ['a whole user agent', 'User-agent: mybot|Disallow: /a', '/a', 'MyBot/1.0 (+https://bot.test)'],
    ['one in disguise', 'User-agent: mybot|Disallow: /a', '/a', 'Mozilla/5.0 (compatible; MyBot/1.0)'],
    ['the first name that is there', 'User-agent: z|Disallow: /a|User-agent: y|Disallow: /b', '/b', 'x', 'y', 'z'],
    ['no name', 'User-agent:|Disallow: /a', '', '(none)'],
  ])('%s', ([, file, forbidden, ...agents]) => {
    const paths = ['/a', '/b', '/c'].filter((path) => !allows(file.replaceAll('|', '\n'), path, ...agents));
    expect(paths.join(' ')).toBe(forbidden);
  });
});

describe('files', () => {
  const FILE = 'User-agent: *\nDisallow: /é\n';
  test.for<[string, string | Buffer]>([
    ['a byte order mark', `\ufeff${FILE}`],
    ['CR', FILE.replaceAll('\n', '\r')],
    ['CR LF', FILE.replaceAll('\n', '\r\n')],
    ['no last line end', FILE.trim()],
    ['UTF-16', Buffer.from(`\ufeff${FILE}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\ufeff${FILE}`, 'utf16le').swap16()],
    ['a line that is not UTF-8', Buffer.concat([Buffer.from(`\ufeff${FILE}`), Buffer.from('# é', 'latin1')])],
    ['a comment that is not UTF-8', Buffer.concat([Buffer.from(FILE.trim()), Buffer.from(' # é', 'latin1')])],
  ])('with %s', ([, file]) => {
    expect([allows(file, '/é'), allows(file, '/e')]).toEqual([false, true]);
  });

  test('a path in a legacy encoding stands for its octets', () => {
    expect(allows(Buffer.from(FILE, 'latin1'), '/%E9')).toBe(false);
  });

  test('512 KiB are read, and a rule that the limit cuts is dropped', () => {
    const head = 'User-agent: *\n#'.padEnd(512 * 1024 - 25, 'x');
    const file = `${head}\nDisallow: /a\nDisallow: /b\nDisallow: /c\n`;
    expect(['/a', '/b', '/c'].map((path) => allows(file, path))).toEqual([false, true, true]);
  });
});

test.for<[string, number]>([
  ['2', 2000],
  ['0.25', 250],
  ['.5 # seconds', 500],
  ['1,5', 1500],
  ['1\nCrawl-delay: 3\nCrawl-delay: 2', 3000],
  ['-1', 0],
  ['soon', 0],
  ['1e9', 86_400_000],
  ['9\nDisallow:\nUser-agent: dragline\nCrawl-delay: 1', 1000],
  ['1\nUser-agent: other\nCrawl-delay: 9', 1000],
])('Crawl-delay: %j', ([value, delayMs]) => {
  expect(read(`User-agent: *\nCrawl-delay: ${value}`).crawlDelayMs).toBe(delayMs);
});
