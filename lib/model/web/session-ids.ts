/** ASP.NET without cookies puts a folder such as `/(S(lit3py55t21z5v55vlm25s55))` first in every path. */
const ASP_FOLDER = '/\\((?:[A-Z]\\([\\w-]+\\))+\\)(?=[/?#]|$)';
/** Such names mean other things too in a query, but hardly in a path and with a long value. */
const LIKELY_IN_PATH = ';(?:sid|\\w{0,20}sess\\w{0,20})=[^/;?#&]{8,}';

/** A function that takes session ids out of a URL. `names` are of parameters, where a final `*` matches any ending. */
export function sessionIdRemover(names: readonly string[]): (url: string) => string {
  if (names.length === 0) return (url) => url;
  const name = names.map((one) => one.replace(/[^\w*]|\*(?!$)/g, '\\$&').replace(/\*$/, '\\w*')).join('|');
  const sessionId = new RegExp(
    `(?:;|%3B)(?:${name})=[^/;?#&]*|${LIKELY_IN_PATH}|${ASP_FOLDER}|(?<=[?&])(?:${name})=[^&#]*`,
    'gi',
  );
  return (url) => (url.includes('=') || url.includes('(') ? url.replace(sessionId, '') : url);
}
