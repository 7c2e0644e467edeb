/** What a local crawl keeps within, and a function's memory unless it is told. */
const DEFAULT_MEMORY_MB = 512;
/** Node, the code and the caches. */
const BASE_MB = 128;
/** A byte in hand is there many times over: as bytes, as text, as objects, and as garbage that is yet to be collected. */
const COPIES = 24;

/** The bytes of messages that a worker handles at once. */
export function batchBytes({ memoryMb = DEFAULT_MEMORY_MB }: { readonly memoryMb?: number }): number {
  return Math.max(1, (memoryMb - BASE_MB) / COPIES) * 2 ** 20;
}
