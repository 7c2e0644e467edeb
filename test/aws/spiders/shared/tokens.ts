import { readFileSync } from 'node:fs';
import { defineSpider, defineState, z } from 'dragline';

const Names = defineState('names', z.array(z.string()));

/** Reads an API behind a bearer token. Its first page gives a table that all the others need. */
export default defineSpider({
  name: 'tokens',
  args: { api: z.url() },
  startUrls: ({ api }) => [`${api}/names`],
  items: [],
  cbKwargs: { page: z.object({ n: z.int() }) },
  login: {
    isLoggedOut: ({ status }) => status === 401,
    async logIn(fetch) {
      return { headers: { Authorization: `Bearer ${(await fetch(`${this.args.api}/token`)).text}` } };
    },
  },
  middleware: [(request, next) => next({ ...request, headers: { 'x-worker': String(process.pid) } })],
  callbacks: {
    *parse(response) {
      void this.state.set(Names, response.json(z.array(z.string())));
      const pages = Number(readFileSync(new URL('./pages.txt', import.meta.url), 'utf8'));
      for (let n = 1; n < pages; n++) yield response.follow(`/pages/${n}`, 'page', { cbKwargs: { n } });
    },
    async page({ text }, { n }) {
      if ((await this.state.get(Names))?.[n] !== text) throw new Error(`The table lacks ${text}.`);
      this.stats.max('last page', n);
    },
  },
});
