import { toError, UsageError } from '../../base/errors.ts';

/** The error for a query that cannot be compiled or evaluated. */
export function badQuery(language: 'CSS' | 'XPath', query: string, cause: unknown): UsageError {
  const reason = toError(cause).message.replace(/(?<![.?])$/, '.');
  const other = language === 'CSS' ? /^[\s(.]*\/|\[@/.test(query) && 'XPath' : /::(text$|attr\()/.test(query) && 'CSS';
  const hint = other ? ` It looks like ${other}.` : '';
  return new UsageError(`Bad ${language} query ${JSON.stringify(query)}: ${reason}${hint}`, { cause });
}
