import { defineItem, defineSpider, z } from 'dragline';

const Load = defineItem('loads', { bytes: z.int(), text: z.string().optional() });

export default defineSpider({
  name: 'heavy',
  items: [Load],
  // Stored whole, the texts would make the finish and its compaction take minutes on the emulators.
  pipelines: [({ data }) => Load({ bytes: data.text?.length ?? data.bytes })],
  callbacks: {
    *parse({ body }) {
      yield Load({ bytes: body.length });
    },
  },
});
