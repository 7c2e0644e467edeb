const MUTATORS = 'push|pop|shift|unshift|splice|add|set|delete|clear';

/**
 * A top-level variable that the user's compiled files seem to change, if there is one. It reads esbuild's text, in which
 * only top-level declarations are not indented. A wrong yes costs only speed, so any name that matches will do.
 */
export function changedVariable(codes: readonly string[]): string | undefined {
  const code = codes.join('\n');
  const declarations = Array.from(code.matchAll(/^(let|const|var) (\w+)/gm));
  // esbuild's own variables are `var`, and start with two underscores or end as these do.
  const own = declarations.filter(([, , name]) => !/^__|^import_|_(?:default|exports)$/.test(name!));
  const members = String.raw`(?:\.\w+|\[[^\]\n]*\])*`;
  const change = new RegExp(
    String.raw`(?<!(?:let|const|var) |[\w$])(\w+)${members}(?:\+\+|--| (?:[-+*/]|\?\?|\|\|)?= |\.(?:${MUTATORS})\()|(?:\+\+|--)(\w+)`,
    'g',
  );
  const changed = new Set(Array.from(code.matchAll(change), (match) => match[1] ?? match[2]));
  return own.find(([, , name]) => changed.has(name))?.[2];
}
