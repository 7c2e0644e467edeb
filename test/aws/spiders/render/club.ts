import { defineItem, defineSpider, z } from 'dragline';

const Notice = defineItem('notices', { title: z.string(), screenshot: z.string().optional() });

/** Logs in with the browser, and then follows a chain of plain pages with a rendered one among them. */
export default defineSpider({
  name: 'club',
  items: [Notice],
  login: {
    isLoggedOut: ({ status }) => status === 401,
    logIn(fetch) {
      return fetch(`${this.args.origin}/login`, { render: { action: 'signIn' } });
    },
  },
  args: { origin: z.string() },
  actions: { signIn: (page) => page.click('button') },
  callbacks: {
    *parse(response) {
      yield Notice({ title: response.css('title::text').get(''), screenshot: response.screenshot });
      yield* response.followAll(response.css('a.plain'), 'parse');
      yield* response.followAll(response.css('a.app'), 'parse', { render: { screenshot: true } });
    },
  },
});
