/** The standard words for a status, such as "Not Found". Loading `node:http` takes 10 ms, which most crawls need not pay. */
export const statusText = (status: number): string | undefined =>
  process.getBuiltinModule('node:http').STATUS_CODES[status];
