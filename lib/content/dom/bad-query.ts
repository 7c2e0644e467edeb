import { memoized } from './memo.ts';
import { toError, UsageError } from '../../base/errors.ts';

/** The error for a query that cannot be compiled or evaluated. */
export function badQuery(language: 'CSS' | 'XPath', query: string, cause: unknown): UsageError {
  const reason = toError(cause).message.replace(/(?<![.?])$/, '.');
  const other = language === 'CSS' ? /^[\s(.]*\/|\[@/.test(query) && 'XPath' : /::(text$|attr\()/.test(query) && 'CSS';
  const hint = other ? ` It looks like ${other}.` : '';
  return new UsageError(`Bad ${language} query ${JSON.stringify(query)}: ${reason}${hint}`, { cause });
}

/** Compiles each query in recent use once for HTML and once for XML, and names it if it is bad. */
export function compiler<T>(language: 'CSS' | 'XPath', compile: (query: string, isXml: boolean) => T): typeof compile {
  const [forHtml, forXml] = [false, true].map((isXml) =>
    memoized((query) => {
      try {
        return compile(query, isXml);
      } catch (error) {
        throw badQuery(language, query, error);
      }
    }),
  );
  return (query, isXml) => (isXml ? forXml! : forHtml!)(query);
}
