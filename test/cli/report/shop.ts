import { z } from 'zod';
import { readFigures } from '../../../lib/cli/report/figures.ts';
import type { Report } from '../../../lib/cli/report/page.ts';
import { defineItem } from '../../../lib/model/item.ts';
import { InvalidItem, RequestRow } from '../../../lib/results/tables/tables.ts';
import { resultsFolder, STARTED_AT } from '../../results/tables/support.ts';

const Book = defineItem('books', {
  title: z.string(),
  price: z.number(),
  isbn: z.string().optional(),
  tags: z.array(z.string()),
});

/** The report of a made-up deployed crawl of 20 pages, with `text` wherever a site or a spider chooses the words. */
export async function shopReport(text: string): Promise<Report> {
  const results = await resultsFolder().start('monday', [Book]);
  for (let n = 0; n < 20; n++) {
    const url = `https://${n < 15 ? 'shop' : 'img'}.example/${n}/${text}`;
    const end =
      n < 17
        ? { outcome: 'done', status: 200 }
        : { outcome: 'failed', status: 503, reason: n < 19 ? 'http 503' : text, error: text };
    const write = { request: `r${n}`, fetchedAt: STARTED_AT + n * n * 1000 };
    // Stored twice, as after a crash.
    for (let copy = 0; copy < (n === 3 ? 2 : 1); copy++) {
      await results.add(RequestRow, [{ url, bytes: 1000, duration_ms: (n + 1) * 10, ...end }], write);
      if (n < 8)
        await results.add(
          Book,
          [{ title: text, price: n, isbn: n < 2 ? '978' : undefined, tags: n < 4 ? [text] : [] }],
          write,
        );
    }
  }
  await results.add(InvalidItem, [{ item: 'books', url: text, reason: text, data: '{}' }]);
  const stats = { 'usage/sqs_requests': 1e6, 'usage/s3_puts': 1e5, [`items_dropped/${text}`]: 2 };
  const finish = { reason: 'finished', problems: [text], stats, at: STARTED_AT + 400_000 };
  const crawl = { ...results.crawl, format: 1, spider: 'shop', args: {}, settings: {}, epoch: 1, finish };
  return { crawl, state: 'failed', stack: 'Dragline', stats, figures: await readFigures(results) };
}
