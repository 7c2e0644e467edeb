import { defineBase, defineItem, type Response, z } from 'dragline';

export const Store = defineItem('stores', {
  brand: z.string(),
  ref: z.string(),
  name: z.string(),
  lat: z.number().min(-90).max(90),
  lon: z.number().min(-180).max(180),
  hours: z.string().optional(),
});

const Place = z.looseObject({ id: z.coerce.string(), title: z.string(), position: z.tuple([z.number(), z.number()]) });
const Listing = z.object({ results: z.array(Place), next: z.string().nullish() });

/** A base for the brands that use one store-locator service. Each spider beside it is a brand. */
export const locator = defineBase({
  params: { brand: z.string(), account: z.string(), country: z.string().default('US') },
  args: { api: z.url().default('https://locator.example') },
  allowedDomains: ({ api }) => [new URL(api).host],
  items: [Store],
  hooks: {
    /** What becomes of each store in the list. */
    *found(store: z.input<typeof Store.schema>, _response: Response) {
      yield Store(store);
    },
  },
  *startRequests() {
    const { account, country } = this.params;
    yield this.request(`${this.args.api}/${account}/stores?country=${country}`, 'parse', { accept: 'json' });
  },
  callbacks: {
    *parse(response) {
      const { results, next } = response.json(Listing);
      for (const { id, title, position } of results) {
        const [lat, lon] = position;
        yield* this.hooks.found({ brand: this.params.brand, ref: id, name: title, lat, lon }, response);
      }
      if (next) yield response.follow(next, 'parse', { accept: 'json' });
    },
  },
});
