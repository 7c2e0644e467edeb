import { defineItem, defineSpider, z } from 'dragline';

const Product = defineItem('products', { title: z.string() });

export default defineSpider({
  name: 'shop',
  args: { urls: z.array(z.url()).default([]) },
  startUrls: ({ urls }) => urls,
  items: [Product],
  remember: 'revalidate',
  callbacks: {
    parse: (response) => response.followAll(response.css('a'), 'product'),
    product: (response) => [Product({ title: response.css('title::text').get('') })],
  },
});
