import { test } from 'vitest';
import { expectCase, PAGE_CASES, readCase } from '../../support/page-cases.ts';
import { page } from '../page.ts';

test.each(
  PAGE_CASES.filter(({ id, read }) => id.startsWith('pdf-') || /parsePrice|parseDate|structuredData/.test(read)),
)('$about', (one) => {
  const { body, bodyBase64, headers } = one.routes[one.start]!;
  expectCase(one, readCase(one, page(body ?? Buffer.from(bodyBase64!, 'base64'), headers['content-type'])));
});
