import type { CallbackName, Kwargs, RequestOptions, Routes } from './request.ts';

/** Where a rule sends its pages: a callback, the `cbKwargs` that it takes, and any other option of a request. */
export type Route<R extends Routes> = RequestOptions<R['errbacks']> &
  { [N in CallbackName<R>]: { readonly callback: N } & Kwargs<R['callbacks'][N]> }[CallbackName<R>];
