// Compiled, never run. A line under @ts-expect-error that compiles is itself an error.
import { defineSpider, secret } from 'dragline';

defineSpider({
  name: 'app',
  items: [],
  render: { action: 'accept' },
  rules: [
    { render: 'auto' },
    // @ts-expect-error a misspelt action
    { render: { action: 'acept' } },
  ],
  actions: {
    async accept(page, { reveal }) {
      await page.fill('input', await reveal(secret('PASSWORD')));
      this.log.info(page.url());
      // @ts-expect-error no such method of a page
      await page.clikc('button');
    },
  },
  callbacks: {
    *parse(response) {
      yield response.follow('/', 'parse', { render: { action: 'accept', capture: /api/ } });
      // @ts-expect-error a misspelt action
      yield response.follow('/', 'parse', { render: { action: 'acept' } });
      // @ts-expect-error a misspelt option
      yield response.follow('/', 'parse', { render: { waitfor: 'h1' } });
    },
  },
});
