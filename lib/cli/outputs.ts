import type { Crawl } from '../protocol/crawls.ts';
import type { Backend } from './backend.ts';

export interface Output {
  readonly path: string;
  readonly overwrite: boolean;
}
export function checkOutputs(_outputs: readonly Output[]): void {}
export async function writeOutputs(
  _b: Backend,
  _c: Crawl,
  _o: readonly Output[],
  _tell: (text: string) => void,
): Promise<void> {}
