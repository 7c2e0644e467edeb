import { secret } from 'dragline';
import { describe, expect, test } from 'vitest';
import { decodeMessage, encodeMessage } from '../../../lib/model/messages.ts';
import { encodeBody } from '../../../lib/model/request/encode-body.ts';
import { canonicalUrl, fingerprint } from '../../../lib/model/request/fingerprint.ts';
import { assertRequest, createRequest, type RequestOptions } from '../../../lib/model/request/request.ts';
import fc from 'fast-check';

const holds = (property: fc.IProperty<any>) => fc.assert(property, { seed: 1, numRuns: 200 });

const text = fc.oneof(
  fc.string(),
  fc.string({ unit: 'grapheme' }),
  fc.string({ unit: fc.constantFrom(...'%2F5a+ &=?#/.;'.split('')) }),
);
const pairs = fc.array(fc.tuple(text, text), { maxLength: 5 });
const url = fc.tuple(fc.webUrl(), text, text).map(([base, path, query]) => `${base}/${path}?${query}`);
const withPairs = (fields: [string, string][]) => `http://site.test/?${new URLSearchParams(fields).toString()}`;
const json = fc.jsonValue({ maxDepth: 3 }).map((value) => JSON.parse(JSON.stringify(value)));

describe('a canonical URL', () => {
  test('is its own canonical form', () => {
    holds(
      fc.property(url, (given) => {
        expect(canonicalUrl(canonicalUrl(given))).toBe(canonicalUrl(given));
      }),
    );
  });

  test('does not depend on the order or escaping of the query, the fragment, or the spelling of the host', () => {
    const escapeAll = (part: string) => Buffer.from(part).toString('hex').replace(/../g, '%$&');
    holds(
      fc.property(pairs, text, (fields, fragment) => {
        const query = fields
          .toReversed()
          .map((pair) => pair.map(escapeAll).join('='))
          .join('&');
        expect(canonicalUrl(`HTTP://Site.Test:80/a/..?${query}#${fragment}`)).toBe(canonicalUrl(withPairs(fields)));
      }),
    );
  });

  test('keeps every field of the query, but for those to be ignored', () => {
    const sorted = (fields: Iterable<[string, string]>) => Array.from(fields, (pair) => JSON.stringify(pair)).sort();
    holds(
      fc.property(pairs, (fields) => {
        const canonical = canonicalUrl(withPairs([...fields, ['utm_source', 'x']]), ['utm_*']);
        expect(sorted(new URL(canonical).searchParams)).toEqual(sorted(fields));
      }),
    );
  });

  test('keeps apart what a server can tell apart', () => {
    const paths = [
      '/a/b',
      '/a%2Fb',
      '/A/b',
      '/a/b/',
      '/a//b',
      '/?a=%F7',
      '/?a=%F8',
      '/?a=+',
      '/?a=%2B',
      '/?a=1&b',
      '/?a=1%26b',
    ];
    expect(new Set(paths.map((path) => canonicalUrl(`http://site.test${path}`))).size).toBe(paths.length);
  });

  test('ignores a parameter whatever characters its name has', () => {
    holds(
      fc.property(
        text.filter((name) => name !== '' && !name.endsWith('*')),
        (name) => {
          expect(canonicalUrl(withPairs([[name, '1']]), [name])).toBe('http://site.test/');
        },
      ),
    );
  });
});

const content: fc.Arbitrary<RequestOptions> = fc.oneof(
  fc.record({ body: fc.oneof(text, fc.uint8Array()) }),
  fc.record({ json }),
  fc.record({ form: pairs, multipart: fc.boolean(), formEncoding: fc.constantFrom('utf-8', 'gbk') }),
  fc.record({
    form: fc.record({ file: fc.record({ filename: text, content: fc.uint8Array() }), key: fc.constant(secret('KEY')) }),
  }),
);
const extras: fc.Arbitrary<RequestOptions> = fc.record(
  {
    headers: fc.dictionary(text, fc.oneof(text, fc.constant(secret('KEY')))),
    cookies: fc.dictionary(text, text),
    meta: fc.record({ value: json }),
    dontFilter: fc.boolean(),
    downloadTimeout: fc.integer({ min: 1 }),
  },
  { requiredKeys: [] },
);
const post = (...options: RequestOptions[]) =>
  createRequest('http://site.test/', 'parse', Object.assign({ method: 'POST' }, ...options));

describe('a fingerprint', () => {
  test('is the same exactly when the body is', () => {
    holds(
      fc.property(content, content, extras, (a, b, more) => {
        expect(fingerprint(post(a, more))).toBe(fingerprint(post(a)));
        expect(fingerprint(post(a)) === fingerprint(post(b))).toBe(
          encodeBody(post(a))!.bytes.equals(encodeBody(post(b))!.bytes),
        );
      }),
    );
  });

  test("takes in the method and a secret's name, but not the order of JSON keys", () => {
    expect(fingerprint(post({ json: { a: 1, b: { c: 2, d: 3 } } }))).toBe(
      fingerprint(post({ json: { b: { d: 3, c: 2 }, a: 1 } })),
    );
    const others = [{}, { method: 'PUT' }, { form: { p: secret('A') } }, { form: { p: secret('B') } }];
    expect(new Set(others.map((options) => fingerprint(post(options)))).size).toBe(4);
  });

  test('stays as stored ledgers have it', () => {
    // printf 'GET\nhttp://site.test/?a=2&b=1\n' | sha1sum
    expect(fingerprint({ url: 'http://site.test?b=1&a=2#c' })).toBe('c8815ea7006403c8dec8da24f8c095a6ee259432');
  });
});

test('a request comes out of a message as it went in', () => {
  holds(
    fc.property(content, extras, (body, more) => {
      const request = post(body, more);
      assertRequest(request);
      const job = { kind: 'page', id: 'a', owner: 'b', depth: 0, request } as const;
      const after = (decodeMessage(encodeMessage({ type: 'request', crawl: 'c', job })) as any).job.request;
      assertRequest(after);
      expect(after).toEqual(request);
      expect(fingerprint(after)).toBe(fingerprint(request));
    }),
  );
});

test.for([
  [{ dontFiltr: true }, 'Did you mean dontFilter?'],
  [{ meta: { at: new Date() } }, 'meta.at is a Date'],
  [{ json: [NaN] }, 'json[0] is NaN'],
  [{ body: 'a', json: 1 }, 'only one of body, form and json'],
  [{ headers: { a: 1 } }, 'headers.a'],
  [{ headers: { a: secret('KEY') } }, 'request() or follow()'],
  [{ body: 'a'.repeat(300_000) }, 'the limit is 262144'],
] as const)('a request that could not cross a queue is refused: %#', ([options, message]) => {
  expect(() => assertRequest({ url: 'http://site.test/', ...options })).toThrow(message);
});
