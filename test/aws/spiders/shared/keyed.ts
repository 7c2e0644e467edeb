import { defineItem, defineSpider, z } from 'dragline';

const Door = defineItem('doors', { url: z.string() });
const told = (secret: string) => `Read backwards: ${secret.split('').reverse().join('')}`;

/** Its pipeline and its closed() each log a secret. */
export default defineSpider({
  name: 'keyed',
  items: [Door],
  callbacks: { parse: ({ url }) => [Door({ url })] },
  pipelines: [
    async (item, spider) => {
      spider.log.info(told(await spider.secret('KEY')));
      return item;
    },
  ],
  async closed() {
    this.log.info(told(await this.secret('TOKEN')));
  },
});
