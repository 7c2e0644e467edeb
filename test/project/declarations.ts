import { readFileSync } from 'node:fs';
import { posix } from 'node:path';

/** A built declaration file, without comments: what it declares and where each name that it takes from elsewhere is. */
function read(file: string) {
  const text = readFileSync(file, 'utf8').replace(/^ *\/\*\*.*?\*\/\n/gms, '');
  const declared = new Map<string, string>();
  const taken = new Map<string, { file: string; name: string } | undefined>();
  for (const statement of text.split(/^(?=[a-z])/m)) {
    const [, names, from] = /^(?:import|export)(?: type)? \{(.*?)\} from '(.*?)'/s.exec(statement) ?? [];
    const [, name] =
      /^(?:export )?(?:declare )?(?:abstract )?(?:class|const|function|interface|type) (\w+)/.exec(statement) ?? [];
    if (name) declared.set(name, (declared.get(name) ?? '') + statement.replace(/^export /, ''));
    for (const entry of names?.split(',').filter((part) => part.trim()) ?? []) {
      const [original, alias = original] = entry
        .trim()
        .replace(/^type /, '')
        .split(' as ');
      const source = posix.join(posix.dirname(file), from!.replace(/\.[jt]s$/, '.d.ts'));
      taken.set(alias!, from!.startsWith('.') ? { file: source, name: original! } : undefined);
    }
  }
  return { declared, taken };
}

/** The names that an entry point exports, and their declarations with all that those mention. `seen` skips repeats. */
export function surfaceOf(entry: string, seen: Set<string>) {
  const declarations: string[] = [];
  const visit = (file: string, name: string): void => {
    if (seen.has(`${file} ${name}`)) return;
    seen.add(`${file} ${name}`);
    const { declared, taken } = read(file);
    const [source, text] = [taken.get(name), declared.get(name)];
    if (source) visit(source.file, source.name);
    if (!text) return;
    declarations.push(text);
    for (const [word] of text.matchAll(/(?<![\w.'])\w+(?![\w?:(])/g))
      if (declared.has(word) || taken.has(word)) visit(file, word);
  };
  const names = [...read(entry).taken.keys()].sort();
  for (const name of names) visit(entry, name);
  return { names, declarations: declarations.sort() };
}

export function declarationOf(file: string, name: string): string {
  return read(file).declared.get(name)!;
}
