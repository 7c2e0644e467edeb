import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { resolverFor } from '../../../lib/content/links/resolver.ts';
import { TreeBuilder } from '../../../lib/content/parser/tree-builder.ts';
import { resolveUrl } from '../../../lib/model/web/url.ts';
import { LinkExtractor } from '../../../lib/spider/response/link-extractor.ts';
import { Response } from '../../../lib/spider/response/response.ts';

const respond = (body, init = {}) => new Response({ url: 'http://a.test/d/p?q' }, { body, ...init });
const urls = (options, body) =>
  new LinkExtractor(options).extractLinks(respond(body)).map(({ url }) => url.replace('http://a.test', ''));

const PAGE = `<nav><a href=" one ">First</a><a href="one#x">Again</a></nav>
<main><p><a href="/two?b=1&a=2">Second</a><map><area href="//sub.b.test/three"></map><img src="i.PNG">
<a href="f.tar.gz;id=1?x">file</a><a href="http://[bad">bad</a><a href="mailto:a@a.test">mail</a><a>none</a>
<a href="javascript:go('four')">script</a></p></main>`;
const [ONE, TWO, THREE] = ['/d/one', '/two?b=1&a=2', 'http://sub.b.test/three'];

test.each([
  [{}, [ONE, TWO, THREE]],
  [{ unique: false }, [ONE, ONE, TWO, THREE]],
  [{ allow: [/one$/g, 'thr+ee'], unique: false }, [ONE, ONE, THREE]],
  [{ allow: /one|two/, deny: /two/ }, [ONE]],
  [{ allowDomains: 'B.test' }, [THREE]],
  [{ allowDomains: 'ub.b.test' }, []],
  [{ denyDomains: ['b.test', 'a.test:81'] }, [ONE, TWO]],
  [{ denyExtensions: [], allow: 'gz' }, ['/d/f.tar.gz;id=1?x']],
  [{ denyExtensions: '.test' }, [ONE, TWO, THREE, '/d/f.tar.gz;id=1?x']],
  [{ restrictCss: 'main, p', unique: false }, [TWO, THREE]],
  [{ restrictXpaths: '//area/@href', restrictCss: 'nav' }, [THREE, ONE]],
  [{ restrictCss: 'footer' }, []],
  [{ restrictText: /again/i }, [ONE]],
  [{ tags: 'img', attrs: ['src', 'href'] }, []],
  [{ tags: 'img', attrs: ['src', 'href'], denyExtensions: [] }, ['/d/i.PNG']],
  [{ canonicalize: true, allow: 'two' }, ['/two?a=2&b=1']],
  [{ strip: false, restrictText: 'First' }, ['/d/%20one%20']],
  [{ processValue: (value) => /go\('(.*)'\)/.exec(value)?.[1] }, ['/d/four']],
  [{ processValue: (value) => (value === 'http://a.test/d/one#x' ? `${value}y` : null) }, [ONE]],
])('%o', (options, expected) => expect(urls(options, PAGE)).toEqual(expected));

test.each(['default', 'html5'])('a link has its text, fragment and nofollow, with the %s parser', (parser) => {
  const response = respond('<p><a href="x#top" rel="ugc NoFollow"> a <b>&amp; b</b></a>c<a href=y>d</p><!--e-->', {
    parser,
  });
  expect(new LinkExtractor().extractLinks(response)).toEqual([
    { url: 'http://a.test/d/x', text: ' a & b', fragment: 'top', nofollow: true },
    { url: 'http://a.test/d/y', text: 'd', fragment: '', nofollow: false },
  ]);
});

test('the first live base applies to every link, even an earlier one or one in a region', () => {
  const page = '<!--<base href=/no/>--><a href=x></a><base target=_top><BASE href=../b/><base href=/no/>';
  expect(urls({}, page)).toEqual(['/b/x']);
  expect(urls({ restrictCss: 'a' }, page)).toEqual(['/b/x']);
  expect(urls({}, '<base href="http://[bad"><a href=x>')).toEqual(['/d/x']);
});

test('a base that would make every link enormous is refused', () => {
  expect(() => urls({}, `<base href="/${'a'.repeat(10_000)}/"><a href=x>`)).toThrow('over 8192 characters');
});

test('markup in a script, comment or text area is no link', () => {
  expect(urls({}, '<script>"<a href=1>"</script><!--<a href=2>--><textarea><a href=3></textarea>')).toEqual([]);
});

test('a plain extractor builds no tree', () => {
  const parse = vi.spyOn(TreeBuilder.prototype, 'begin');
  expect(urls({ allow: 'one', restrictText: 'First' }, PAGE)).toEqual([ONE]);
  expect(parse).not.toHaveBeenCalled();
  urls({ restrictCss: 'nav' }, PAGE);
  expect(parse).toHaveBeenCalledOnce();
});

test.each([
  [{ restrict_css: 'a' }, 'Did you mean restrictCss?'],
  [{ allow: '*.html' }, 'allow takes regular expressions'],
  [{ denyDomains: 'https://a.test/' }, 'denyDomains takes domains'],
  [{ restrictXpaths: '//a[' }, 'Bad XPath'],
])('%o is refused when the extractor is made', (options, message) => {
  expect(() => new LinkExtractor(options as any)).toThrow(message);
});

test('a link remembered from one page never gives the wrong URL on another', () => {
  const pieces = fc.constantFrom('a', '/', '..', '.', '?', '#', ' ', 'é', 'http:', 'HTTPS:', '//', '\\', '\t');
  const href = fc.array(pieces, { maxLength: 4 }).map((parts) => parts.join(''));
  const bases = [
    'http://h/d/1?x/y',
    'http://h/d/2',
    'https://h/d/',
    'http://h',
    'http://i',
    'http://h/d/..',
    'http://h/d/e\\f',
  ];
  const property = fc.property(href, (link) => {
    for (const base of bases) {
      for (const encoding of ['utf-8', 'windows-1252']) {
        expect(resolverFor(base, encoding)(link)).toBe(resolveUrl(link, base, encoding)?.href);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
