import { defineSpider } from 'dragline';
import { Thing, THINGS } from '../../../results/tables/every-type.ts';

export default defineSpider({
  name: 'things',
  items: [Thing],
  callbacks: {
    *parse() {
      for (const thing of THINGS) yield Thing(thing);
    },
  },
});
