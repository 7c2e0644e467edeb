function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min(above[j + 1]! + 1, row[j]! + 1, above[j]! + (a[i] === b[j] ? 0 : 1)));
    }
    above = row;
  }
  return above[b.length]!;
}

/** " Did you mean X?" for the nearest of `names`, or nothing when none is near. */
export function suggest(typed: string, names: Iterable<string>): string {
  const wanted = typed.slice(0, 100).toLowerCase();
  let best = '';
  let least = Math.max(2, wanted.length / 3) + 0.5;
  for (const name of names) {
    const distance = editDistance(wanted, name.toLowerCase());
    if (distance < least) [best, least] = [name, distance];
  }
  return best && ` Did you mean ${best}?`;
}

const MAX_LISTED = 30;

/** Names for a message, which stays short in a project of thousands. */
export function someOf(names: readonly string[]): string {
  const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : '';
  return names.slice(0, MAX_LISTED).join(', ') + more;
}
