import { defineItem, defineSpider, z } from 'dragline';

const Part = defineItem('parts', { url: z.string(), part: z.int() });

/** Two items a page, so that a page stored in part or twice would show. A page titled Fatal ends the process. */
export default defineSpider({
  name: 'fragile',
  args: { urls: z.array(z.url()).default([]) },
  startUrls: ({ urls }) => urls,
  items: [Part],
  callbacks: {
    *parse(response) {
      if (response.css('title::text').get() === 'Fatal') process.exit(1);
      yield Part({ url: response.url, part: 1 });
      yield Part({ url: response.url, part: 2 });
      yield* response.followAll(response.css('a'), 'parse');
    },
  },
});
