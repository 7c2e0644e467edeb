import { defineSpider } from 'dragline';
import { LATER_THING, LaterThing } from '../../../results/tables/every-type.ts';

export default defineSpider({
  name: 'things',
  items: [LaterThing],
  callbacks: {
    *parse() {
      yield LaterThing(LATER_THING);
    },
  },
});
