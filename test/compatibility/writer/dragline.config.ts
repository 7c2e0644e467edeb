import { type Config, Response } from 'dragline';

/** Answers for docs.test, whose second page is rewritten on day 2. */
export default {
  middleware: [
    (request, next) => {
      const { host, pathname } = new URL(request.url);
      if (host !== 'docs.test') return next(request);
      const text = pathname === '/two' && process.env.DAY !== '1' ? 'It was rewritten.' : `This is ${pathname}.`;
      const body = `<title>${pathname}</title><main><p>${text}</p><a href="/one">One</a> <a href="/two">Two</a></main>`;
      return new Response(request, { body, headers: { 'content-type': 'text/html' } });
    },
  ],
  robotstxtObey: false,
} satisfies Config;
