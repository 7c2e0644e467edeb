import { readFileSync } from 'node:fs';
import { defineItem, defineSpider, z } from 'dragline';

const Title = defineItem('titles', { title: z.string() });

export default defineSpider({
  name: 'hosts',
  args: { seeds: z.string() },
  startUrls: ({ seeds }) => readFileSync(seeds, 'utf8').split('\n'),
  items: [Title],
  callbacks: {
    *parse(response) {
      yield Title({ title: response.css('title::text').get('') });
      yield* response.followAll(response.css('a'), 'parse');
    },
  },
});
