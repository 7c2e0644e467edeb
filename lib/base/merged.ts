/**
 * `{ ...base, ...more }`, for code that runs for every page. Node 20 gives an object that starts with a spread and then
 * gains a property a hidden class of its own, which is twenty times slower to make and slows all code that reads it.
 */
export function merged<A extends object, B extends object>(base: A | undefined, more: B): Omit<A, keyof B> & B {
  return Object.assign({}, base, more);
}
