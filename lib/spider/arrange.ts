import { UsageError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import type { Placement } from './middleware.ts';

/**
 * The chain from the outermost inwards: the built-in middleware in the order of their keys, with the user's among them.
 * Middleware with no stated place goes before `defaultPlace`, or last.
 */
export function arrange<M extends (...args: never[]) => unknown, Name extends string>(
  builtIn: Readonly<Record<Name, M | undefined>>,
  placements: readonly Placement<M, Name>[] = [],
  defaultPlace?: Name,
): M[] {
  const names = Object.keys(builtIn) as Name[];
  const places = new Map(names.map((name) => [name, { before: [] as M[], own: builtIn[name], after: [] as M[] }]));
  const placeOf = (name: Name): { before: M[]; own: M | undefined; after: M[] } => {
    const place = places.get(name);
    if (place) return place;
    throw new UsageError(
      `There is no built-in middleware "${name}".${suggest(name, names) || ` There are: ${names.join(', ')}.`}`,
    );
  };
  const last: M[] = [];
  for (const placement of placements) {
    if (typeof placement === 'function') (defaultPlace ? placeOf(defaultPlace).before : last).push(placement);
    else if ('disable' in placement) {
      // A function that is switched off was left out when the lists were joined.
      if (typeof placement.disable === 'string') placeOf(placement.disable).own = undefined;
    } else if ('before' in placement) placeOf(placement.before).before.push(placement.use);
    else placeOf(placement.after).after.push(placement.use);
  }
  return [
    ...[...places.values()].flatMap(({ before, own, after }) => [...before, ...(own ? [own] : []), ...after]),
    ...last,
  ];
}
